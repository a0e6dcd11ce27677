"""Who may do what in a project. Pages and the API both come through `check_access`."""

from collections.abc import Callable
from enum import Enum
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django_htmx.middleware import HtmxDetails

from portal.accounts.models import Membership, Project, Role

View = Callable[..., HttpResponseBase]


class Need(Enum):
    MEMBER = "member"  # pixels, but nothing that gives a label away
    VIEW = "view"  # labels, file names and results: any member who is not reading blind
    READ = "read"  # annotate: readers and managers
    MANAGE = "manage"  # everything else: managers who are not reading blind


class SignedInRequest(HttpRequest):
    """The request as views see it, for type checking. Only project views have `membership`."""

    user: User
    membership: Membership
    htmx: HtmxDetails


def projects_of(user: Any) -> QuerySet[Project]:
    projects = Project.objects.all()
    return projects if user.is_superuser else projects.filter(memberships__user=user)


def check_access(user: Any, slug: str, need: Need) -> Membership:
    """The user's membership. Outsiders get a 404, so they cannot tell which projects exist."""
    memberships = Membership.objects.select_related("project")
    membership = memberships.filter(project__slug=slug, user_id=user.pk).first()
    if not membership and user.is_superuser and (project := Project.objects.filter(slug=slug)):
        membership = Membership(project=project[0], user=user)
    if not membership:
        raise Http404("There is no such project.")
    if user.is_superuser:  # or a manager could shut an administrator out, by making them a viewer
        membership.role = Role.MANAGER
    require(membership, need)
    return membership


def require(membership: Membership, need: Need) -> None:
    if need in (Need.VIEW, Need.MANAGE) and membership.blinded:
        raise PermissionDenied(
            "You have blind reads to finish. Labels and results are hidden until then."
        )
    if need is Need.READ and not membership.can_read:
        raise PermissionDenied("Only this project's readers and managers can do that.")
    if need is Need.MANAGE and not membership.can_manage:
        raise PermissionDenied("Only this project's managers can do that.")


def project_view(*needs: Need) -> Callable[[View], View]:
    """Check every need, then call `view(request, project, ...)` with the URL's project."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: SignedInRequest, project: str, **arguments: Any) -> HttpResponseBase:
            # Set first, so that a refusal is shown inside the project's navigation.
            request.membership = check_access(request.user, project, Need.MEMBER)
            for need in needs:
                require(request.membership, need)
            return view(request, request.membership.project, **arguments)

        checked.needs = needs  # type: ignore[attr-defined]
        return checked

    return decorate


def administrator_view(view: View) -> View:
    @wraps(view)
    def checked(request: SignedInRequest, *arguments: Any, **named: Any) -> HttpResponseBase:
        if not request.user.is_superuser:
            raise PermissionDenied("Only an administrator can do that.")
        return view(request, *arguments, **named)

    return checked
