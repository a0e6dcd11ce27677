from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from portal.clinic.management.setup import PROJECT_HELP, ready_project
from portal.clinic.services.clinics import add_clinic, issue_key


class Command(BaseCommand):
    help = "Add a clinic and print its key, last. A clinic that exists gets one more key."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--project", help=PROJECT_HELP)

    def handle(self, name: str, project: str | None, **options: Any) -> None:
        clinic = add_clinic(ready_project(project), name)
        secret = issue_key(clinic)
        self.stdout.write(f"{clinic} may call the models of {clinic.project}. Its key, shown once:")
        self.stdout.write(secret)
