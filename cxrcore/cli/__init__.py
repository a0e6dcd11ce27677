"""The `cxr` command. Each subcommand is a function named by the `cxrcore.commands` entry point.

A command's module imports its heavy libraries inside the function, so that `--help` stays instant.
"""

import sys
from importlib.metadata import entry_points

import typer

from cxrcore import DISCLAIMER
from cxrcore.errors import CxrError


def build_app(wanted: str = "") -> typer.Typer:
    app = typer.Typer(
        help=f"Cross-validate, audit and serve models of chest radiographs. {DISCLAIMER}",
        callback=lambda: None,  # keeps a lone command a subcommand
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    commands = entry_points(group="cxrcore.commands")
    for entry in commands.select(name=wanted) or commands:
        command = entry.load()
        settings = getattr(command, "context_settings", None)
        app.command(entry.name, context_settings=settings)(command)
    return app


def main() -> None:
    try:
        build_app(*sys.argv[1:2])(prog_name="cxr")
    except (CxrError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"Error: {error.filename2 or error.filename}: {error.strerror}.")
        sys.exit(f"Error: {error}")
