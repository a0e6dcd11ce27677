"""What paths say: class folders, a given split, and patients in well-known file names."""

import re
from collections import defaultdict
from collections.abc import Iterable

from cxrcore.datasets.labels import is_blank, is_familiar, is_no_finding

Parts = tuple[str, ...]

_SPLIT = re.compile(r"(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)[ _-]?(?:set|\d{4})?")
# Folders that arrange files without saying what they show, as on a hospital's disc.
_STRUCTURAL = re.compile(
    r"(jpeg)?images?(_\d+)?|imgs?|dicoms?|(pat?|patient|st|study|se|series)[ _-]?\d+|\d+(\.\d+){3,}"
)
_PATIENT_FOLDER = re.compile(r"(?:^|/)((?:pat?|patient)[ _-]?\d+)/", re.I)
_MASKS = re.compile(r"(^|/)((lung|infection)[ _-]?)?masks?/", re.I)
_PATIENT = re.compile(
    r"0*(\d+?)(?<=^\d{8})_\d{3}(?!\d)"  # NIH
    r"|(person\d+)_(?:bacteria|virus)_|((?:NORMAL2-)?IM-\d{4})-\d{4}"  # Kermany
    r"|((?:BACTERIA|VIRUS|NORMAL)-\d+)-\d{4}"  # Kermany, third version
)


def split_named(word: str) -> str:
    """train, val or test, for any usual spelling of them; else empty."""
    match = _SPLIT.fullmatch(word.casefold())
    return match[match.lastindex or 0] if match else ""


def split_in(name: str) -> str:
    return next(filter(None, map(split_named, reversed(name.split("/")[:-1]))), "")


def is_mask(name: str) -> bool:
    return bool(_MASKS.search(name))


def patient_in(name: str) -> str:
    match = _PATIENT.match(name.rpartition("/")[2])
    return match[match.lastindex or 0] if match else ""


def patient_folder(name: str) -> str:
    match = _PATIENT_FOLDER.search(name)
    return match[1].lower() if match else ""


def folder_classes(names: Iterable[str]) -> dict[str, str]:
    """Each image's class folder, where it has one."""
    names = list(names)
    paths = {folder: _telling(folder) for folder in {name.rpartition("/")[0] for name in names}}
    wrappers = _wrappers(paths.values())
    for folder, path in paths.items():
        start = max((end for end in range(len(path) + 1) if path[:end] in wrappers), default=0)
        paths[folder] = tuple(part for part in path[start:] if not split_named(part))
    # A folder around everything is a wrapper too, unless it is plainly the only class.
    while len(tops := {path[0] for path in paths.values() if path}) == 1:
        if is_familiar(*tops) and not any(len(path) > 1 for path in paths.values()):
            break
        paths = {folder: path[1:] for folder, path in paths.items()}
    return {
        name: path[0]
        for name in names
        if (path := paths[name.rpartition("/")[0]]) and not is_blank(path[0])
    }


def _telling(folder: str) -> Parts:
    """The parts of a path that could name a class or a split."""
    parts = (part.strip() for part in folder.split("/"))
    return tuple(part for part in parts if part and not _STRUCTURAL.fullmatch(part.lower()))


def _wrappers(paths: Iterable[Parts]) -> set[Parts]:
    """Folders that are no class: a split with folders in it, one that holds the normal class
    beside others, and all that lie around those."""
    inside = defaultdict(set)
    for path in paths:
        for end in range(1, len(path)):
            inside[path[:end]].add(path[end])
    return {
        path[:end]
        for path, folders in inside.items()
        if split_named(path[-1]) or (len(folders) > 1 and any(map(is_no_finding, folders)))
        for end in range(1, len(path) + 1)
    }
