"""Files, wherever CXR_STORAGE_URL puts them. A key is either absent or complete."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from cxrcore.errors import CxrError

DRAFT = ".draft-"


class AtomicFileStorage(FileSystemStorage):
    """A folder that behaves as S3 does: saving replaces, and no reader sees half a file."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=DRAFT)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(content.chunks())
                file.flush()
                os.fsync(descriptor)  # or a power cut could leave a row pointing at an empty file
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
        return name


@dataclass(frozen=True, slots=True)
class StoredFile:
    """A stored object that cxrcore can read as an image file."""

    key: str

    def read_bytes(self) -> bytes:
        with default_storage.open(self.key) as file:
            return file.read()


def put(key: str, content: bytes | Path | IO[bytes]) -> None:
    """Store bytes, a local file or an open file, replacing what the key held."""
    if isinstance(content, Path):
        with content.open("rb") as file:
            default_storage.save(key, File(file))
    else:
        default_storage.save(key, ContentFile(content) if isinstance(content, bytes) else content)


def fetch(key: str, target: Path) -> None:
    """Copy a stored file to this machine. Raises FileNotFoundError if there is none."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(key) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)


def keys(prefix: str) -> Iterator[str]:
    """Every key below a folder-like prefix."""
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(prefix)
        stem = f"{prefix.rstrip('/')}/" if prefix else ""
        yield from (stem + name for name in files if not name.startswith(DRAFT))
        for name in folders:
            yield from keys(stem + name)


def put_folder(prefix: str, folder: Path) -> None:
    for file in sorted(folder.rglob("*")):
        if file.is_file():
            put(f"{prefix.rstrip('/')}/{file.relative_to(folder).as_posix()}", file)


def fetch_folder(prefix: str, folder: Path) -> None:
    for key in keys(prefix):
        fetch(key, folder / Path(key).relative_to(prefix))


def delete_folder(prefix: str) -> None:
    assert prefix.strip("/"), "an empty prefix would delete everything"
    for key in list(keys(prefix)):
        default_storage.delete(key)


def server_path(text: str) -> Path:
    """The existing file or folder that a web user names, if it is inside an allowed folder."""
    roots = settings.SERVER_FOLDERS
    for root in roots:
        with suppress(ValueError, OSError, RuntimeError):
            path = (root / text.strip()).resolve(strict=True)
            if path.is_relative_to(root):
                return path
    # One answer for "outside" and "missing", so that nobody can probe the server's disk.
    allowed = ", ".join(map(str, roots)) or "none"
    raise CxrError(
        f"{text} was not found in the allowed server folders ({allowed}). "
        "An administrator can add one with CXR_SERVER_FOLDERS."
    )
