"""`cxr listen`: receive images by C-STORE, answer, and send the results to a PACS.

The three steps run apart and meet only on the disk, so each can fail, or be killed, alone.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from django.conf import settings
from filelock import FileLock, Timeout

from cxrcore.errors import CxrError
from portal.clinic.listener.answering import answer_waiting
from portal.clinic.listener.peers import Peer
from portal.clinic.listener.receiver import start_receiver
from portal.clinic.listener.sender import deliver
from portal.clinic.listener.spool import Spool
from portal.clinic.models import Clinic

logger = logging.getLogger(__name__)

IDLE, LONGEST_WAIT = 0.2, 30  # seconds


@contextmanager
def listening(
    me: Peer, callers: Sequence[Peer], pacs: Peer, clinic: Clinic, model: str = ""
) -> Iterator[None]:
    # One spool for each clinic, so that results never go to another clinic's PACS.
    folder = settings.CXR_HOME / "spool" / f"{clinic.pk}-{quote(me.title, safe='')}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # pynetdicom's messages can quote what it received.
    logging.getLogger("pynetdicom").propagate = False
    stop = threading.Event()
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock", timeout=0))
        except Timeout:
            raise CxrError(f"{me.title} is listening already. Use another --ae-title.") from None
        _warn_of_unattended(folder.parent)
        inbox, outbox = Spool(folder / "inbox"), Spool(folder / "outbox")
        stack.callback(start_receiver(me, callers, inbox).shutdown)
        steps = {
            "Images": (inbox, lambda: answer_waiting(inbox, outbox, clinic.pk, model)),
            "Results": (outbox, lambda: deliver(outbox, me.title, pacs)),
        }
        for name, step in steps.items():
            thread = threading.Thread(target=_repeat, args=(name, *step, stop), daemon=True)
            thread.start()
            stack.callback(thread.join, 5)  # what is cut short is done again at the next start
        stack.callback(stop.set)
        yield


def _warn_of_unattended(spools: Path) -> None:
    for folder in spools.iterdir():
        if waiting := len(list(folder.glob("*/*.dcm"))):
            with suppress(Timeout), FileLock(folder / "lock", timeout=0):
                advice = "Listen with the --clinic and --ae-title that received them."
                logger.warning("%s files wait in %s. %s", waiting, folder, advice)


def _repeat(name: str, spool: Spool, step: Callable[[], bool], stop: threading.Event) -> None:
    wait = 0.0
    while not stop.wait(wait):
        spool.filled.clear()
        try:
            finished = step()
        except Exception as error:  # the database, the disk or the network: all may come back
            logger.warning("%s wait: %s", name, error)
            finished = False
        if finished:
            spool.filled.wait(IDLE)
        wait = 0 if finished else min(LONGEST_WAIT, max(1, 2 * wait))
