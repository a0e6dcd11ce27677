"""A member with an open blind worklist sees no label, file name or result in the project."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef

from portal.accounts.models import Membership
from portal.annotation.models import Worklist


def update_blinding(project_id: int) -> None:
    open_blind = Worklist.objects.filter(
        study__project=project_id, study__blind=True, closed=None, reader=OuterRef("user")
    )
    members = Membership.objects.filter(project=project_id)
    with transaction.atomic():
        # Locked first, so that the update sees every worklist that others closed meanwhile.
        list(members.select_for_update().order_by("pk"))
        members.update(blinded=Exists(open_blind))


def blind_returning_member(instance: Membership, raw: bool, **_: Any) -> None:
    """Neither leaving and rejoining the project, nor a change of role, lifts the blinding."""
    if not raw:
        update_blinding(instance.project_id)
