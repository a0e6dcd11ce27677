"""Uploads. The browser lists its files, then sends them end to end in parts of one size.

So a folder of thousands and one huge zip travel alike, the size is known before a byte is sent,
and any part can be sent again. The parts still hold identifying headers: they are deleted when
the import ends, is discarded, or is abandoned.
"""

from collections.abc import Iterator
from io import BytesIO
from math import ceil
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from django.conf import settings
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from cxrcore.errors import CxrError
from cxrcore.progress import OnProgress, Progress
from portal import storage
from portal.datasets.models import Dataset, Intake
from portal.jobs.services import storable

PART_BYTES = 8 * 2**20
MAX_FILES = 250_000
MAX_MANIFEST_BYTES = 64 * 2**20


def check_manifest(manifest: Any) -> int:
    """The upload's size in bytes, if every file has a safe path of its own."""
    if not isinstance(manifest, list) or not manifest:
        raise CxrError("There is nothing to upload. Choose some files, a folder or a zip.")
    if len(manifest) > MAX_FILES:
        raise CxrError(f"An upload takes up to {MAX_FILES:,} files. Use a server folder instead.")
    files: set[str] = set()
    folders: set[str] = set()
    for entry in manifest:
        match entry:
            case [str(path), int(size), int()] if size >= 0:
                _check_path(path)
            case _:
                raise CxrError("Each file of an upload needs a path, a size and a time.")
        parents = {str(parent) for parent in PurePosixPath(path).parents}
        if path in files or path in folders or parents & files:
            raise CxrError(f"Two files are called {path}. Upload the folders that hold them.")
        files.add(path)
        folders |= parents
    total = sum(size for _, size, _ in manifest)
    if total > settings.MAX_UPLOAD_BYTES:
        raise CxrError(
            f"These files hold {filesizeformat(total)}, and an upload takes up to "
            f"{filesizeformat(settings.MAX_UPLOAD_BYTES)}. Use a server folder instead."
        )
    return total


def _check_path(path: str) -> None:
    usable = (
        path == storable(path)
        and len(path.encode()) <= 1000
        and not PureWindowsPath(path).anchor
        and all(
            part not in ("", ".", "..") and len(part.encode()) <= 255
            for part in path.replace("\\", "/").split("/")
        )
    )
    if not usable:
        raise CxrError(f"{storable(path)[:200]} cannot be used as a file's path. Rename it.")


def part_count(intake: Intake) -> int:
    return ceil(intake.upload_size / PART_BYTES)


def store_part(intake: Intake, number: int, data: bytes) -> None:
    if not 0 < len(data) == min(PART_BYTES, intake.upload_size - number * PART_BYTES):
        raise CxrError(f"Part {number} is not the size that the list of files promised.")
    storage.put(f"{intake.dataset.upload_prefix}/{number}", data)
    if not Intake.objects.filter(pk=intake.pk).update(touched=timezone.now()):
        discard_upload(intake.dataset)  # it was discarded while this part was on its way


def missing_parts(intake: Intake) -> list[int]:
    stored = {key.rpartition("/")[2] for key in storage.keys(intake.dataset.upload_prefix)}
    return [number for number in range(part_count(intake)) if str(number) not in stored]


def unpack(intake: Intake, folder: Path, on_progress: OnProgress) -> list[Path]:
    """Write the uploaded files below `folder`. Returns what to import, each as a source."""
    if missing_parts(intake):
        raise CxrError("The upload did not finish. Discard it and upload the files again.")

    def parts() -> Iterator[BytesIO]:
        for number in range(part_count(intake)):
            on_progress(Progress("Collecting the upload", number, part_count(intake)))
            key = f"{intake.dataset.upload_prefix}/{number}"
            yield BytesIO(storage.StoredFile(key).read_bytes())

    waiting, part = parts(), BytesIO()
    for name, size, _ in intake.manifest:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            while left := size - file.tell():
                if not file.write(part.read(left)):
                    part = next(waiting)
    # One folder means that folder, as it would on the command line; several are its classes.
    top = sorted(folder.iterdir())
    all_zips = all(path.suffix.lower() == ".zip" for path in top)
    return top if all_zips or (len(top) == 1 and top[0].is_dir()) else [folder]


def discard_upload(dataset: Dataset) -> None:
    storage.delete_folder(dataset.upload_prefix)
