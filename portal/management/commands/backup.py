from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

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
        files = back_up(file)
        record(None, None, "wrote the backup", file.name)
        return f"Wrote {file}, with {files} stored files. Keep it as private as the portal."
