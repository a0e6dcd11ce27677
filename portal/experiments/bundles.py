"""Model bundles in storage, and this machine's copies of them."""

import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from django.conf import settings

from cxrcore.errors import CxrError
from cxrcore.inference.bundle import BUNDLE_FILES, CARD, read_card
from portal import storage
from portal.accounts.models import Project
from portal.experiments.models import Bundle, new_prefix


def store_bundle(project: Project, folder: Path) -> Bundle:
    """Take in a bundle that was trained elsewhere. Other files in its folder are left behind."""
    card = read_card(folder)
    prefix = new_prefix("bundles", project)
    for path in _files(folder):
        storage.put(f"{prefix}/{path.name}", path)
    return Bundle.objects.create(project=project, prefix=prefix, card=card.model_dump(mode="json"))


def local_folder(bundle: Bundle) -> Path:
    """The bundle on this machine's disk, fetched on first use."""
    folder = _cache_path(bundle)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "bundle")
            fetch_model(bundle.prefix, draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process got there first
                    raise
    return folder


def fetch_model(prefix: str, folder: Path) -> None:
    storage.fetch_folder(prefix, folder)
    if not (folder / CARD).exists():
        raise CxrError("This model's files are missing from storage. Restore them from a backup.")


def forget_local_folder(bundle: Bundle) -> None:
    shutil.rmtree(_cache_path(bundle), ignore_errors=True)


def zip_bundle(bundle: Bundle) -> IO[bytes]:
    """A temporary file that unpacks to a folder for `cxr predict`."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(file, "w") as archive:
        for path in _files(local_folder(bundle)):
            archive.write(path, f"model/{path.name}")
    file.seek(0)
    return file


def _cache_path(bundle: Bundle) -> Path:
    return settings.CACHE_DIR / "bundles" / bundle.prefix.replace("/", "-")


def _files(folder: Path) -> list[Path]:
    return [folder / name for name in BUNDLE_FILES if (folder / name).is_file()]
