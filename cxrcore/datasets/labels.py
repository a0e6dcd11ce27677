"""Class names, as different people spell them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from cxrcore.datasets.model import NO_FINDING, Read, Sample

# Spaces, hyphens and underscores inside a name. `1-2`, `-1` and `C-` keep theirs.
_SEPARATORS = re.compile(r"(?<=[^\W\d_])[\s_\-–]+(?=\w)|(?<=\d)[\s_\-–]+(?=[^\W\d_])")
_SYNONYMS = {
    "covid": "covid19",
    "sarscov2": "covid19",
    "nofindings": "nofinding",
    "normal": "nofinding",
    "healthy": "nofinding",
    "infiltration": "infiltrate",
}
_STANDARD = {"covid19": "COVID-19", "nofinding": NO_FINDING}
_BLANK = {"", "todo", "unknown", "unlabelled", "unlabeled", "n/a", "#n/a", "na", "nan", "null"}
_FINDING = re.compile(
    "covid19|nofinding|pneumo|bacteri|viral|virus|tubercul|opacity|effusion|atelectasis|"
    "cardiomegaly|infiltrate|nodule|consolidation|edema|abnormal|肺炎|^(mass|sars|ards|tb)$"
)


@lru_cache(maxsize=4096)
def class_key(label: str) -> str:
    """Equal for two spellings of one class."""
    key = _SEPARATORS.sub("", unicodedata.normalize("NFKC", label).casefold().strip().rstrip("."))
    return _SYNONYMS.get(key, key)


def is_no_finding(label: str) -> bool:
    return class_key(label) in ("nofinding", "negativeforpneumonia")


def is_blank(label: str) -> bool:
    """Whether a table's cell says that nobody has labelled the image."""
    return class_key(label) in _BLANK or label in ("?", "-")


def is_familiar(label: str) -> bool:
    """Whether a folder's name is plainly a class, and no dataset's title."""
    key = class_key(label)
    return bool(_FINDING.search(key)) and not re.search("data|xray|cxr|image|radiograph", key)


def spellings(labels: Iterable[str], preferred: Iterable[str] = ()) -> dict[str, str]:
    """Maps each label to its class's one spelling: the standard, preferred or commonest one."""
    counts, preferred = Counter(labels), set(preferred)
    variants = defaultdict(list)
    for label in sorted(counts, key=lambda name: (name not in preferred, -counts[name], name)):
        variants[class_key(label)].append(label)
    return {
        name: _STANDARD.get(key, names[0]) if len(names) > 1 else name
        for key, names in variants.items()
        for name in names
    }


def rename_labels(labels: Iterable[str], names: Mapping[str, str]) -> tuple[str, ...]:
    """Sorted, each once. A label renamed to nothing is dropped."""
    return tuple(sorted({names.get(label, label) for label in labels} - {""}))


def rename_reads(reads: Iterable[Read], names: Mapping[str, str]) -> tuple[Read, ...]:
    return tuple(Read(read.reader, rename_labels(read.labels, names)) for read in reads)


def rename(sample: Sample, names: Mapping[str, str]) -> Sample:
    boxes = (replace(box, label=names.get(box.label, box.label)) for box in sample.boxes)
    return replace(
        sample,
        labels=rename_labels(sample.labels, names),
        boxes=tuple(box for box in boxes if box.label),
        reads=rename_reads(sample.reads, names),
    )


def one_spelling(samples: Iterable[Sample]) -> list[Sample]:
    samples = list(samples)
    names = spellings(
        (label for sample in samples for label in sample.labels),
        preferred=(box.label for sample in samples for box in sample.boxes),
    )
    if all(old == new for old, new in names.items()):
        return samples
    return [rename(sample, names) for sample in samples]
