"""The record of who changed, exported or published what."""

from typing import Any

from portal.accounts.models import Event, Project


def record(project: Project | None, user: Any, action: str, subject: object = "") -> None:
    """Add a line that reads "USER ACTION SUBJECT", as in "ana exported the dataset Ward 4"."""
    actor = user.get_username() if user else "system"
    Event.objects.create(project=project, actor=actor, action=action, subject=str(subject))
