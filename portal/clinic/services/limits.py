"""What one web process lets in. It counts in memory, so a refusal costs next to nothing."""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from cxrcore.parallel import cores


class Busy(Exception):
    pass


class RateLimit:
    """A token bucket for each key, which holds a minute's allowance."""

    def __init__(self) -> None:
        self._buckets: dict[Hashable, tuple[float, float]] = {}  # tokens, and when counted
        self._lock = threading.Lock()

    def wait(self, key: Hashable, per_minute: int) -> float:
        """Takes a token and returns 0, or else the seconds until there is one."""
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.get(key, (per_minute, now))
            tokens = min(per_minute, tokens + (now - then) * per_minute / 60)
            self._buckets[key] = (tokens - (tokens >= 1), now)
        return 0 if tokens >= 1 else (1 - tokens) * 60 / per_minute


class Admission:
    """A few calls run and a few more wait. The rest are told at once, and threads stay free."""

    def __init__(self, running: int, admitted: int, patience: float = 30) -> None:
        self._running, self._admitted = threading.Semaphore(running), threading.Semaphore(admitted)
        self._patience = patience
        self._inside: set[int] = set()

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Says whether other calls are running too."""
        with _holding(self._admitted, 0), _holding(self._running, self._patience):
            self._inside.add(threading.get_ident())
            try:
                yield len(self._inside) > 1
            finally:
                self._inside.remove(threading.get_ident())


@contextmanager
def _holding(semaphore: threading.Semaphore, timeout: float) -> Iterator[None]:
    if not semaphore.acquire(timeout=timeout):
        raise Busy
    try:
        yield
    finally:
        semaphore.release()


rate_limit = RateLimit()
admission = Admission(running=cores() + 1, admitted=16)
