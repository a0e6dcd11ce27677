from typing import Any

from django.core.management.base import BaseCommand

from portal.accounts.models import KeyCheck
from portal.accounts.trail import record
from portal.installation import key_digest


class Command(BaseCommand):
    help = "Make this machine's secret key the installation's, after the old one is lost or leaked."

    def handle(self, **options: Any) -> str:
        KeyCheck.objects.update_or_create({"digest": key_digest()}, pk=1)
        record(None, None, "changed the secret key")
        return (
            "Done. Everyone must sign in again. DICOM files imported from now on will not be "
            "linked to their patients' earlier images."
        )
