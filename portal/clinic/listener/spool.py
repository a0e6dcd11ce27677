"""Files that must survive a crash or a power cut, and that only this user may read."""

import os
import threading
from hashlib import sha256
from pathlib import Path

from cxrcore.files import replacing


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.filled = threading.Event()
        folder.mkdir(mode=0o700, exist_ok=True)
        for draft in folder.glob(".*"):  # cut short by a crash, and never acknowledged
            draft.unlink()

    def put(self, data: bytes) -> None:
        """Returns once the data is on the disk. It is not named by UID, which may be anything."""
        with replacing(self.folder / f"{sha256(data).hexdigest()}.dcm") as draft:
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)  # or the new name itself might be lost
        finally:
            os.close(descriptor)
        self.filled.set()

    def waiting(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("*.dcm"), key=lambda path: path.stat().st_mtime_ns)
