"""YOLO text: a file for each image, and class names in a YAML or a list."""

import re
from collections.abc import Mapping

import yaml

from cxrcore.datasets.formats.rows import LabelFile, Mark, Row, class_name, enclosing, number
from cxrcore.errors import CxrError

NAMES_FILE = re.compile(r"(.*/)?(classes\.txt|labels\.txt|[^/]*\.(names|ya?ml))", re.I)
_LINE = re.compile(r"\d+(\.0+)?(\s+[-+\d.,eE]+){4,}")


def read_names(name: str, text: str) -> dict[int, str]:
    """Class names by number. Empty if the file has none."""
    if not name.lower().endswith((".yaml", ".yml")):
        return dict(enumerate(class_name(line) for line in text.strip().splitlines()))
    try:
        # The base loader builds only text, so `no` and `010` stay class names.
        document = yaml.load(text[:1_000_000], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise CxrError(f"The YAML cannot be read{place}. Check its spaces and colons.") from None
    names = document.get("names") if isinstance(document, dict) else None
    pairs = list(enumerate(names)) if isinstance(names, list) else []
    if isinstance(names, dict):
        pairs = [(int(key), label) for key, label in names.items() if re.fullmatch(r"\d{1,9}", key)]
    return {index: class_name(label) for index, label in pairs if isinstance(label, str)}


def looks_like_yolo(text: str) -> bool:
    return not text.strip() or any(_LINE.fullmatch(line.strip()) for line in text.splitlines())


def image_of(name: str) -> str:
    """A label file's image, without its extension: beside it, or under `images` for `labels`."""
    return re.sub(r"^(.*/)?labels/", r"\1images/", name[: -len(".txt")])


def read_yolo(name: str, text: str, names: Mapping[int, str]) -> LabelFile:
    marks = []
    for line, words in enumerate(map(str.split, text.splitlines()), 1):
        if not words:
            continue
        index, *values = map(number, words)
        if len(values) in (4, 5):  # a fifth is a confidence
            x, y, width, height = values[:4]
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        label = ""
        if index.is_integer():
            label = names.get(int(index), "") if names else str(int(index))
        marks.append(Mark(label, enclosing(values), "", (1, 1), name, f"line {line}"))
    return LabelFile(name, "YOLO", [Row(image_of(name), marks=tuple(marks), background=not marks)])
