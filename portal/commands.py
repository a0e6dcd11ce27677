"""The portal's `cxr` commands. Django is imported only once one of them runs."""

import os
import sys

import typer


def setup() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    import django

    django.setup()


def manage(argv: list[str]) -> None:
    setup()
    from django.core.management import execute_from_command_line

    execute_from_command_line(argv)


def admin(context: typer.Context) -> None:
    """Run a management command, as manage.py does."""
    manage([sys.argv[0], *context.args])


def serve() -> None:
    """Serve the portal."""


def worker() -> None:
    """Run jobs."""


def listen() -> None:
    """Receive DICOM."""
