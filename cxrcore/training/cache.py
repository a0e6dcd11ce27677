"""A bounded store of arrays on disk, shared by folds, experiments and processes."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load, save

from cxrcore.files import replacing

Entry = dict[str, np.ndarray]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Cache:
    def __init__(self) -> None:
        self.folder = Path(os.environ.get("CXR_CACHE") or user_cache_path("cxrlab")) / "arrays"
        self.limit = float(os.environ.get("CXR_CACHE_GB", "8")) * 2**30
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds patients' images
        self._room = 0.0

    def get(self, key: str) -> Entry | None:
        path = self.folder / key
        try:
            os.utime(path)
            return load(path.read_bytes())
        except (FileNotFoundError, SafetensorError):  # evicted, or cut short by a power failure
            return None

    def put(self, key: str, entry: Entry) -> None:
        data = save(entry)
        if len(data) > self._room:
            self._evict()
        self._room -= len(data)
        with replacing(self.folder / key) as path:
            path.write_bytes(data)

    def _evict(self) -> None:
        """Drop the least recently used entries, until a tenth of the limit is free."""
        files = []
        for file in os.scandir(self.folder):
            with suppress(FileNotFoundError):  # another process may be evicting too
                files.append((file.stat().st_mtime, file.stat().st_size, file.name))
        used = sum(size for _, size, _ in files)
        for _, size, name in sorted(files):
            if used <= 0.9 * self.limit:
                break
            if not name.endswith(".draft"):
                (self.folder / name).unlink(missing_ok=True)
                used -= size
        self._room = 0.1 * self.limit
