from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from cxrcore.errors import CxrError
from portal import installation
from portal.accounts.trail import record
from portal.backup import back_up


class Command(BaseCommand):
    help = "Write the database, the stored files and the secret key to one zip."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **options: Any) -> str:
        installation.prepare()
        if not installation.is_in_use():  # or a timer with the wrong variables would save nothing
            raise CxrError(
                f"There is nothing to back up. Check that CXR_HOME ({settings.CXR_HOME}) and "
                "DATABASE_URL are those that `cxr serve` runs with."
            )
        files = back_up(file)
        record(None, None, "wrote the backup", file.name)
        return f"Wrote {file}, with {files} stored files. Keep it as private as the portal."
