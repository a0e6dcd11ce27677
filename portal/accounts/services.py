"""Projects and the people in them."""

from itertools import count

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from django.utils.text import slugify

from cxrcore.errors import CxrError
from portal.accounts.models import Membership, Project, Role
from portal.accounts.trail import record


@transaction.atomic
def create_project(name: str, user: User, description: str = "") -> Project:
    stem = slugify(name)[:40] or "project"
    slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    slug = next(slug for slug in slugs if not Project.objects.filter(slug=slug).exists())
    project = Project.objects.create(name=name, slug=slug, description=description)
    Membership.objects.create(project=project, user=user, role=Role.MANAGER)
    record(project, user, "created the project", project)
    return project


@transaction.atomic
def add_member(project: Project, username: str, role: str, by: User) -> tuple[User, bool]:
    """Add a person, and say whether their account had to be created."""
    existing = User.objects.filter(username__iexact=username).first()
    user = existing or User.objects.create_user(username)
    _, added = Membership.objects.get_or_create(project=project, user=user, defaults={"role": role})
    if not added:
        raise CxrError(f"{user} is already in this project.")
    record(project, by, "added", f"{user} as {role}")
    return user, existing is None


@transaction.atomic
def change_role(membership: Membership, role: str, by: User) -> None:
    if role not in Role.values:
        raise CxrError(f"A role is one of {', '.join(Role.values)}.")
    if role != Role.MANAGER:
        _keep_a_manager(membership)
    Membership.objects.filter(pk=membership.pk).update(role=role)
    record(membership.project, by, "changed the role of", f"{membership.user} to {role}")


@transaction.atomic
def remove_member(membership: Membership, by: User) -> None:
    _keep_a_manager(membership)
    record(membership.project, by, "removed", membership.user)
    membership.delete()


def _keep_a_manager(leaving: Membership) -> None:
    # Locked, so that two managers cannot each step down believing that the other stays.
    managers = leaving.project.memberships.filter(role=Role.MANAGER).select_for_update()
    if list(managers) == [leaving]:
        raise CxrError("A project needs a manager. Make someone else one first.")


def password_link(user: User) -> str:
    """The path at which a user chooses a password. It works once, for a week."""
    identity = urlsafe_base64_encode(str(user.pk).encode())
    token = default_token_generator.make_token(user)
    return reverse("accounts:choose-password", args=[identity, token])
