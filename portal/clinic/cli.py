"""`cxr listen`. Django and the DICOM libraries are imported only once it runs."""

import signal
import threading
from typing import Annotated

import typer

from cxrcore.cli.console import out
from cxrcore.errors import CxrError


def listen(
    allow: Annotated[
        list[str],
        typer.Option(metavar="AE[@HOST]", help="A caller that may send images. Repeat for more."),
    ],
    send_to: Annotated[str, typer.Option(metavar="AE@HOST:PORT", help="The PACS for the results.")],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 11112,
    ae_title: Annotated[str, typer.Option(help="The title that callers must ask for.")] = "CXRLAB",
    clinic: Annotated[
        str, typer.Option(help="Whose requests these are. By default, named after the AE title.")
    ] = "",
    model: Annotated[str, typer.Option(help="A published model, if not the default one.")] = "",
    project: Annotated[str, typer.Option(help="The project's slug, if several are in use.")] = "",
) -> None:
    """Receive radiographs by DICOM, and send a report and a picture for each to a PACS."""
    from portal.commands import setup

    setup()
    from portal.clinic.listener import listening, peers
    from portal.clinic.management.setup import ready_project
    from portal.clinic.services import clinics, serving

    me = peers.Peer(peers.ae_title(ae_title), host, port)
    callers, pacs = [peers.Peer.parse(text) for text in allow], peers.Peer.parse(send_to)
    if not pacs.port:
        raise CxrError("Write --send-to as AE_TITLE@HOST:PORT, such as PACS@pacs.example.org:104.")
    found = ready_project(project)
    try:
        serving.serve(found.pk, model)
    except serving.NoModel as error:
        out.print(f"{error} Images will wait until then.", soft_wrap=True)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with listening(me, callers, pacs, clinics.add_clinic(found, clinic or me.title), model):
        out.print(f"Listening as {me}. Results go to {pacs}. Ctrl-C stops.", soft_wrap=True)
        stop.wait()
