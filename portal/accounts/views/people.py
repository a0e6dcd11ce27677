"""A project's members, for its managers; all accounts, for administrators."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from cxrcore.errors import CxrError
from portal.accounts import services
from portal.accounts.access import Need, SignedInRequest, administrator_view, project_view
from portal.accounts.forms import MemberForm
from portal.accounts.models import Event, Project, Role
from portal.accounts.trail import record
from portal.pages import paginate, refusals_as_messages

# What an administrator may do to an account: its words in the trail, and the fields it sets.
CHANGES = {
    "disable": ("disabled", {"is_active": False}),
    "enable": ("enabled", {"is_active": True}),
    "promote": ("made an administrator of", {"is_superuser": True}),
    "demote": ("took administration from", {"is_superuser": False}),
}


@project_view(Need.MANAGE)
@never_cache
def members(request: SignedInRequest, project: Project) -> HttpResponse:
    form, invitation = MemberForm(request.POST or None), {}
    if form.is_valid():
        with refusals_as_messages(request):
            user, is_new = services.add_member(project, by=request.user, **form.cleaned_data)
            if not is_new:
                messages.success(request, f"Added {user}, who already had an account.")
                return redirect("accounts:people", project.slug)
            form, invitation = MemberForm(), _invitation(request, user)
    people = project.memberships.select_related("user").order_by("user__username")
    context = {"form": form, "members": people, "roles": Role.choices, **invitation}
    return render(request, "accounts/people.html", context)


@project_view(Need.MANAGE)
@require_POST
def change_role(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    member, role = get_object_or_404(project.memberships, pk=pk), request.POST.get("role", "")
    with refusals_as_messages(request):
        services.change_role(member, role, request.user)
        messages.success(request, f"{member.user} is now a {role}.")
        if member.user == request.user:
            return redirect(project)
    return redirect("accounts:people", project.slug)


@project_view(Need.MANAGE)
@require_POST
def remove(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    member = get_object_or_404(project.memberships, pk=pk)
    with refusals_as_messages(request):
        services.remove_member(member, request.user)
        messages.success(request, f"{member.user} is no longer in this project.")
        if member.user == request.user:
            return redirect("accounts:projects")
    return redirect("accounts:people", project.slug)


@administrator_view
def users(request: SignedInRequest) -> HttpResponse:
    return _users_page(request, {})


def _users_page(request: SignedInRequest, invitation: dict[str, object]) -> HttpResponse:
    context = {
        "users": User.objects.order_by("username").prefetch_related("memberships__project"),
        "page": paginate(request, Event.objects.filter(project=None), 20),
    }
    return render(request, "accounts/users.html", context | invitation)


@administrator_view
@require_POST
@never_cache
def change_user(request: SignedInRequest, pk: int) -> HttpResponse:
    user, change = get_object_or_404(User, pk=pk), request.POST.get("change", "")
    if change == "link":
        record(None, request.user, "made a password link for", user)
        return _users_page(request, _invitation(request, user))
    if user == request.user or change not in CHANGES:
        raise CxrError("That change is not possible. Another administrator must change your own.")
    action, fields = CHANGES[change]
    User.objects.filter(pk=pk).update(**fields)
    record(None, request.user, action, user)
    messages.success(request, f"You {action} {user}.")
    return redirect("accounts:users")


def _invitation(request: SignedInRequest, user: User) -> dict[str, object]:
    return {"invited": user, "link": request.build_absolute_uri(services.password_link(user))}
