"""The long-running commands: `cxr serve` and `cxr worker`."""

import ctypes
import platform
import resource
import signal
import socket
from contextlib import suppress
from typing import Any

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from cxrcore.errors import CxrError
from portal import installation
from portal.demo import create_demo
from portal.jobs.crew import Crew, plan_queues

# More than the predictions that the clinic API admits at once, so that pages still get a turn.
THREADS = 32
M_ARENA_MAX = -8  # from glibc's malloc.h


def serve(host: str, port: int, *, worker: bool, demo: bool) -> None:
    _share_memory_between_threads()
    _stop_on_signals()
    with suppress(KeyboardInterrupt):
        # First, so that a busy port cannot cost the user their one sight of the password.
        listener = _listen(host, port)
        installation.prepare()
        with Crew(plan_queues([]) if worker else {}):
            get_resolver().url_patterns  # noqa: B018  (or the first visitor waits for the imports)
            server = waitress.create_server(get_wsgi_application(), sockets=[listener], **_limits())
            password = installation.create_first_administrator()
            _greet(host, port, password)
            if password and demo:
                create_demo()
            server.run()


def work(queues: list[str]) -> None:
    _stop_on_signals()
    with suppress(KeyboardInterrupt):
        plan = plan_queues(queues)
        installation.prepare()
        with Crew(plan):
            print(f"Taking jobs from: {', '.join(plan)}. Ctrl-C hands them back.", flush=True)
            while True:
                signal.pause()


def _share_memory_between_threads() -> None:
    """By default glibc gives threads heaps of their own, and each keeps a radiograph's memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)


def _stop_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise CxrError(f"Cannot listen on {host}:{port}: {cause}. Try another --port.") from None


def _limits() -> dict[str, Any]:
    # Each connection and each large uploaded file holds a descriptor.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 16_384)), hard))
    limits = {
        "threads": THREADS,
        "connection_limit": 800,
        "asyncore_use_poll": True,
        "max_request_body_size": settings.MAX_REQUEST_BYTES,
        "ident": "cxrlab",
    }
    if settings.TRUSTED_PROXY:
        limits["trusted_proxy"] = settings.TRUSTED_PROXY
        limits["trusted_proxy_headers"] = {"x-forwarded-for", "x-forwarded-proto"}
    return limits


def _greet(host: str, port: int, password: str | None) -> None:
    local = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    lines = [f"cxrlab is at {settings.PUBLIC_URL or f'http://{local}:{port}'}", ""]
    if password:
        lines += ["Username: admin", f"Password: {password}", "It is shown only this once."]
    else:
        lines += ["Sign in as before. To reset a password: cxr admin changepassword admin"]
    lines += ["", f"Its home folder is {settings.CXR_HOME}. Ctrl-C stops it."]
    print("", *(f"  {line}".rstrip() for line in lines), "", sep="\n", flush=True)
