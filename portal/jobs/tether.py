"""Child processes that cannot outlive their parent, however it dies.

The parent holds the child's standard input and never writes to it. The system closes that pipe
when the parent ends, even by `kill -9`.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any


def start(module: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    # A session of its own keeps Ctrl-C with the parent, and makes the child's group killable.
    # -P keeps the working folder, which may hold anyone's files, off the import path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        stdin=subprocess.PIPE,
        start_new_session=True,
        **options,
    )


def release(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    process.stdin.close()


def when_released(act: Callable[[], object]) -> None:
    """In the child: call `act` in a thread, once the parent lets go or dies."""

    def watch() -> None:
        os.read(0, 1)
        act()

    threading.Thread(target=watch, daemon=True).start()
