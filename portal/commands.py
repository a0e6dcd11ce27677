"""The portal's `cxr` commands. Django is imported only once one of them runs."""

import os
from typing import Annotated

import typer

from portal.clinic.cli import listen

__all__ = ["admin", "listen", "serve", "worker"]


def setup() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    # A CXR_HOME that the user made may be open to others. What is written there must not be.
    os.umask(0o077)
    import django

    django.setup()


def manage(argv: list[str]) -> None:
    setup()
    from django.core.management import execute_from_command_line

    from portal.installation import explaining_database_errors

    with explaining_database_errors():
        execute_from_command_line(argv)


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Set CXR_PUBLIC_URL if you change it.")
    ] = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Also run jobs on this machine.")] = True,
    demo: Annotated[
        bool, typer.Option(help="On first start, add a project of synthetic radiographs.")
    ] = True,
) -> None:
    """Serve the portal, with a worker."""
    setup()
    from portal import server

    server.serve(host, port, worker=worker, demo=demo)


def worker(
    queue: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=JOBS]",
            help="default, cpu or gpu, and how many jobs to run at once. Repeat it for several. "
            "Without it: every queue that this machine can serve.",
        ),
    ] = None,
) -> None:
    """Run imports, training and batches for the portal."""
    setup()
    from portal import server

    server.work(queue or [])


def admin(context: typer.Context) -> None:
    """Run a management command, such as backup, restore or changepassword. `help` lists them."""
    manage(["cxr admin", *context.args])


admin.context_settings = {  # type: ignore[attr-defined]
    "allow_extra_args": True,
    "ignore_unknown_options": True,
    "help_option_names": [],
}
