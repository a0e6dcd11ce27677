from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from portal.accounts.trail import record
from portal.backup import restore


class Command(BaseCommand):
    help = "Fill an empty installation from a backup, on any database and storage."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **options: Any) -> str:
        files = restore(file)
        record(None, None, "restored the backup", file.name)
        return f"Restored the database and {files} stored files."
