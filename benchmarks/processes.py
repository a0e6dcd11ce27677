"""Running `cxr` and servers beside a benchmark."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

CXR = Path(sys.executable).with_name("cxr")


def cxr(*arguments: object) -> str:
    return subprocess.check_output([CXR, *map(str, arguments)], text=True)


@contextmanager
def serving(*command: object) -> Iterator[tuple[psutil.Process, int]]:
    """Runs the command with a free port as its last argument, and waits until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with psutil.Popen([*map(str, command), str(port)], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield process, port
        finally:
            process.terminate()
