"""Folders and zips. Nothing is unpacked, and nothing outside a listing is ever opened."""

import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from cxrcore.errors import CxrError
from cxrcore.imaging import ImageError, ImageFile, file_suffix
from cxrcore.imaging.radiograph import MAX_BYTES, check_length
from cxrcore.imaging.reader import NOT_AN_IMAGE

MAX_ZIP_FILES = 500_000
MAX_ZIP_BYTES = 200 * 2**30
MAX_ZIP_RATIO = 100  # radiographs shrink to a third at best

SIDE_TABLE = "images.csv"  # our exports keep here what box formats have no room for: the patients

IMAGE_SUFFIX = re.compile(r"\.(png|jpe?g|jfif|tiff?|webp|bmp|gif|jp2|j2k|dcm|dicom)$", re.I)
LABEL_SUFFIX = re.compile(r"\.([ct]sv(\.gz)?|json|xml|txt|ya?ml|names|data|xlsx?|ods)$", re.I)
_JUNK = re.compile(
    r"\..*|~\$.*|__macosx|@eadir|thumbs\.db|desktop\.ini|.*\.(md|cache)|.*:zone\.identifier"
    r"|(readme|licen[cs]e|citation)([._ -](?!.*(png|jpe?g|dcm)$).*)?",
    re.I | re.S,
)


@dataclass(frozen=True)
class ZipMember:
    archive: zipfile.ZipFile
    info: zipfile.ZipInfo

    def read_bytes(self) -> bytes:
        check_length(self.info.file_size)
        return self.read(self.info.file_size)

    def read(self, length: int) -> bytes:
        # Only these two are inflated no further than asked, whatever size the zip claims.
        if self.info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ImageError("The zip uses an unusual compression. Zip it again, with Deflate.")
        if self.info.flag_bits & 1:
            raise ImageError("The zip is protected by a password. Unpack it first.")
        try:
            with self.archive.open(self.info) as member:
                return member.read(length)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise ImageError("The file is damaged inside its zip.") from error


@dataclass(frozen=True)
class Refused:
    """Stands in for a file that may not be read, so that it is reported like any bad file."""

    reason: str

    def read_bytes(self) -> bytes:
        raise ImageError(self.reason)


@dataclass
class Listing:
    """Files by their path from the root, with forward slashes, in order. Junk is left out."""

    images: dict[str, ImageFile] = field(default_factory=dict)
    labels: dict[str, ImageFile] = field(default_factory=dict)  # files that may hold labels
    refused: dict[str, Refused] = field(default_factory=dict)


def list_files(path: Path, *, follow_links: bool = False) -> Listing:
    """Without `follow_links`, a symbolic link that leaves the folder is refused."""
    listing = Listing()
    found = _walk(path, follow_links) if path.is_dir() else _unzip(path)
    for name, file in sorted(found, key=lambda item: item[0]):
        # File systems allow names that are not text, but databases and JSON do not.
        name = name.encode(errors="replace").decode()
        if isinstance(file, Refused):
            listing.refused[name] = file
        elif name in listing.images:
            listing.refused[name] = Refused("A second file with the same name.")
        elif LABEL_SUFFIX.search(name):
            listing.labels[name] = file
        elif IMAGE_SUFFIX.search(name) or _starts_as_image(file):
            listing.images[name] = file
        elif is_zip(Path(name)):
            listing.refused[name] = Refused("A zip inside the data. Give it on its own.")
        else:
            listing.refused[name] = Refused(NOT_AN_IMAGE)
    return listing


def find_images(paths: Iterable[Path]) -> Iterator[tuple[str, ImageFile]]:
    """Every image in these files, folders and zips. Reading a bad one raises its ImageError."""
    for path in paths:
        if not path.exists():
            raise CxrError(f"{path} does not exist.")
        if not path.is_dir() and not is_zip(path):
            yield str(path), path
            continue
        try:
            listing = list_files(path, follow_links=True)
        except CxrError as error:
            yield str(path), Refused(str(error))
            continue
        files = listing.images | listing.refused
        yield from ((f"{path}/{name}", files[name]) for name in sorted(files))


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yields a draft to fill, which becomes `folder` once it is whole. Nothing is overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CxrError(f"{folder} already exists and is not empty. Choose a new folder.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        if not folder.exists():
            draft.rename(folder)
            return
        for item in draft.iterdir():  # it may be somebody's working folder, so it stays
            shutil.move(item, folder)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _starts_as_image(file: Path | ZipMember) -> bool:
    try:
        if isinstance(file, ZipMember):
            return bool(file_suffix(file.read(132)))
        with file.open("rb") as stream:
            return bool(file_suffix(stream.read(132)))
    except (OSError, ImageError):
        return True  # reading it in earnest will give the reason


def _walk(root: Path, follow_links: bool) -> Iterator[tuple[str, Path | Refused]]:
    inside = root.resolve()
    pending = [("", root, frozenset([inside]))]
    while pending:
        prefix, folder, above = pending.pop()
        try:
            entries = [entry for entry in os.scandir(folder) if not _JUNK.fullmatch(entry.name)]
        except OSError as error:
            yield prefix or ".", Refused(f"The folder cannot be read: {error.strerror}.")
            continue
        for entry in entries:
            name, path = prefix + entry.name, folder / entry.name
            link = entry.is_symlink()
            if link and not path.exists():
                yield name, Refused("A link to a file that does not exist.")
            elif link and not follow_links and not path.resolve().is_relative_to(inside):
                yield name, Refused("A link that leads outside the folder.")
            elif entry.is_file():
                yield name, path
            elif not entry.is_dir():
                yield name, Refused("Not a regular file.")
            elif (real := path.resolve()) in above or (link and real.is_relative_to(inside)):
                yield name, Refused("A link to a folder that is already listed.")
            else:
                pending.append((f"{name}/", path, above | {real}))


def _unzip(path: Path) -> Iterator[tuple[str, ZipMember | Refused]]:
    try:
        archive = zipfile.ZipFile(path)  # stays open as long as its members are in use
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise CxrError(f"{path.name} is damaged, truncated or not a zip file.") from error
    members = archive.infolist()
    limit = min(MAX_ZIP_BYTES, max(MAX_BYTES, MAX_ZIP_RATIO * path.stat().st_size))
    if len(members) > MAX_ZIP_FILES:
        raise CxrError(f"{path.name} holds more than the limit of {MAX_ZIP_FILES:,} files.")
    if sum(member.file_size for member in members) > limit:
        raise CxrError(
            f"{path.name} expands past the limit of {MAX_ZIP_RATIO} times its size, or "
            f"{MAX_ZIP_BYTES >> 30} GB. If you trust it, unpack it and give the folder."
        )
    for member in members:
        name = member.filename.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts or (parts and re.match(r"/|[A-Za-z]:/", name)):
            raise CxrError(f"{path.name} is refused: the path {name!r} leads outside its folder.")
        if name.endswith("/") or not parts or any(map(_JUNK.fullmatch, parts)):
            continue
        link = stat.S_ISLNK(member.external_attr >> 16)
        yield "/".join(parts), Refused("A link in a zip.") if link else ZipMember(archive, member)
