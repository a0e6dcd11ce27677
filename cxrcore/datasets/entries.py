"""An image with all that its label files and its path say, before it is decoded."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cxrcore.datasets.formats.folders import patient_folder, patient_in, split_in, split_named
from cxrcore.datasets.formats.rows import Mark, Row
from cxrcore.datasets.labels import class_key, is_blank, is_no_finding, rename_labels, rename_reads
from cxrcore.datasets.model import NO_FINDING, Read
from cxrcore.imaging import ImageFile

_SIDEWAYS = re.compile(r"L|LL|RL|(.* )?LAT(ERAL)?( .*)?")
_SLICE = re.compile(r"CT|MRI?|US|AXIAL|CORONAL|SAGITTAL")


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    name: str
    file: ImageFile
    source: str
    patient: str = ""  # as the source numbers them; empty if it does not
    group: str = ""  # a patient's folder or a study: used if no table or header names the patient
    labels: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    reads: tuple[Read, ...] = ()
    view: str = ""
    modality: str = ""
    sex: str = ""
    age: float | None = None
    split: str = ""

    def renamed(self, names: Mapping[str, str]) -> "Entry":
        kept = (mark for mark in self.marks if names.get(mark.label) != "")
        return replace(
            self,
            labels=rename_labels(self.labels, names),
            marks=tuple(replace(mark, label=names.get(mark.label, mark.label)) for mark in kept),
            reads=rename_reads(self.reads, names),
        )


def not_frontal(view: str, modality: str) -> str:
    """The reason to leave such an image out, if there is one."""
    if _SLICE.fullmatch(modality.upper()) or _SLICE.fullmatch(view.upper()):
        return "A CT or other slice, not a radiograph."
    return "A lateral view." if _SIDEWAYS.fullmatch(view.upper()) else ""


def make_entry(
    name: str, file: ImageFile, source: str, rows: Sequence[Row], folder_class: str
) -> Entry:
    facts = {
        fact: value
        for row in reversed(rows)
        for fact, value in row.facts.items()
        if value and not is_blank(value)
    }
    reads = _reads(rows)
    view = facts.get("view", "")
    age = re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?) ?(?:y\w*)?", facts.get("age", ""), re.I)
    return Entry(
        name=name,
        file=file,
        source=facts.get("source", source),
        # A spreadsheet turns 007 into 7, and a data frame 7 into 7.0.
        patient=re.sub(r"^0*(\d+)(?:[.,]0+)?$", r"\1", facts.get("patient", ""))
        or patient_in(name),
        group=patient_folder(name) or facts.get("study", ""),
        labels=_labels(rows, reads, folder_class),
        marks=tuple(mark for row in rows for mark in row.marks),
        reads=reads,
        view=view.upper() if len(view) < 3 else view,
        modality=facts.get("modality", ""),
        sex={"m": "M", "f": "F", "w": "F", "o": "O"}.get(facts.get("sex", "")[:1].lower(), ""),
        age=float(age[1].replace(",", ".")) if age else None,
        split=split_named(facts.get("split", "")) or split_in(name),
    )


def _reads(rows: Sequence[Row]) -> tuple[Read, ...]:
    found: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        if row.reader and row.labels:
            found[row.reader].update(row.labels)
    return tuple(Read(reader, tuple(sorted(found[reader]))) for reader in sorted(found))


def _labels(rows: Sequence[Row], reads: Sequence[Read], folder_class: str) -> tuple[str, ...]:
    """Every boxed class, and every label that half of the image's readers gave."""
    boxed = {mark.label for row in rows for mark in row.marks}
    votes = Counter(class_key(label) for read in reads for label in read.labels)
    labels = {
        label
        for row in rows
        for label in row.labels or ()
        if not row.reader or 2 * votes[class_key(label)] >= len(reads)
    } or {label for read in reads for label in read.labels}
    if not all(map(is_no_finding, boxed)):
        labels = {label for label in labels if not is_no_finding(label)}
    if not boxed and all(row.labels is None for row in rows):
        labels = {folder_class or (NO_FINDING if any(row.background for row in rows) else "")}
    return tuple(sorted((labels | boxed) - {""}))
