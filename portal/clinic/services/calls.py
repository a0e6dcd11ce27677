"""Answering someone, which always leaves a line in the log."""

import threading
import time
from dataclasses import dataclass
from hashlib import sha256

from cxrcore.imaging import file_suffix, scrub
from cxrcore.inference.card import Result
from portal import storage
from portal.clinic.models import Call, Channel, Clinic
from portal.clinic.services.serving import Served

_logging = threading.Lock()


def log(call: Call) -> None:
    # SQLite's writers wait by sleeping for longer and longer, which under load comes to seconds.
    with _logging:
        call.save()


@dataclass(frozen=True)
class Caller:
    project_id: int
    clinic: Clinic | None
    name: str
    channel: Channel

    def call(self, outcome: str, **fields: object) -> Call:
        """A line of the log, not yet saved."""
        who = {"clinic": self.clinic, "caller": self.name, "channel": self.channel}
        return Call(project_id=self.project_id, outcome=outcome, **who, **fields)

    def answered(self, served: Served, result: Result, seconds: float | None = None) -> Call:
        return self.call(
            result.status,
            release_id=served.release_id,
            label=result.label or "",
            unclear=result.unclear,
            milliseconds=seconds and seconds * 1000,
        )

    def may_keep(self, result: Result) -> bool:
        return bool(self.clinic and self.clinic.keep_images and result.status == "ok")

    def keep(self, data: bytes) -> None:
        assert self.clinic
        clean = scrub(data)
        name = sha256(clean).hexdigest() + file_suffix(clean)
        storage.put(f"{self.clinic.kept_prefix}/{name}", clean)

    def record(self, served: Served, result: Result, data: bytes, started: float) -> None:
        """Log one answer, which took since `started` on the monotonic clock."""
        log(self.answered(served, result, time.monotonic() - started))
        if self.may_keep(result):
            self.keep(data)
