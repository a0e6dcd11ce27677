"""The first step of an import: what a source holds, from its paths and label files alone."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cxrcore.datasets.entries import Entry, make_entry, not_frontal
from cxrcore.datasets.files import LABEL_SUFFIX, SIDE_TABLE, Listing, is_zip, list_files
from cxrcore.datasets.formats.fields import GuessedTable
from cxrcore.datasets.formats.folders import folder_classes, is_mask
from cxrcore.datasets.formats.rows import LabelFile, Row, where
from cxrcore.datasets.labels import class_key, is_familiar, spellings
from cxrcore.datasets.matching import NOT_FOUND, Matcher
from cxrcore.datasets.model import ImageFile, Skipped
from cxrcore.errors import CxrError


@dataclass(frozen=True)
class Survey:
    format: str
    entries: tuple[Entry, ...]
    skipped: tuple[Skipped, ...]
    table: GuessedTable | None = None

    def renamed(self, names: Mapping[str, str]) -> "Survey":
        """With classes renamed or merged. One renamed to nothing is dropped, with its boxes."""
        names = {old: new for old, new in names.items() if old != new}
        if not names:
            return self
        return replace(self, entries=tuple(entry.renamed(names) for entry in self.entries))


def source_name(path: Path) -> str:
    path = path.absolute() if path.name not in ("", "..") else path.resolve()
    return path.name if path.is_dir() else path.name.partition(".")[0] or path.name


def survey(
    path: Path,
    *,
    source: str = "",
    columns: Mapping[str, str] | None = None,
    all_views: bool = False,
    follow_links: bool = False,
) -> Survey:
    """Read a folder, a zip, or a label file with its images beside or below it.

    `columns` maps fields to a table's headers; other fields are guessed, unless mapped to "".
    `all_views` keeps laterals and CT slices.
    """
    listing, alone = _list(path, follow_links)
    images = Matcher(listing.images)
    skipped = [Skipped(name, file.reason) for name, file in listing.refused.items() if not alone]
    found: list[LabelFile] = []
    broken: list[Skipped] = []
    unreadable: list[Skipped] = []
    table = None
    if listing.labels:
        from cxrcore.datasets.formats.recognise import Recogniser  # pandas is slow to import

        files = Recogniser(listing.labels, images, columns)
        found, table, unreadable = files.found, files.guessed, files.unreadable_tables
        broken = files.broken + (files.unread if alone else [])
        skipped += files.broken + files.unread
    rows, unmatched = _match(found, images)
    if found and not rows and unmatched:
        broken.append(unmatched[0])
    entries, left_out = _entries(listing, rows, source or source_name(path), alone, all_views)
    if broken and not (table and table.problem) and not any(entry.labels for entry in entries):
        raise CxrError(f"{broken[0].item}: {broken[0].reason}")
    if unreadable and not all(entry.patient for entry in entries):
        raise CxrError(
            f"{unreadable[0].item}: {unreadable[0].reason}\nIt may name the patients, whom folds "
            "must keep together. If it does not, move it out of the data."
        )
    if not entries and not table:
        first = next(iter(left_out + skipped), None)
        raise CxrError(
            f"No images were found in {path.name or path}."
            + (f" {first.item}: {first.reason}" if first else "")
        )
    formats = ", ".join(sorted({labels.format for labels in found} - {""}))
    labelled = any(entry.labels for entry in entries)
    if table and labelled and "image" in table.columns and "label" not in table.columns:
        table = replace(table, problem="")  # the folders give the classes
    result = Survey(
        formats or ("Class folders" if labelled else "Images without labels"),
        tuple(entries),
        (*skipped, *unmatched, *left_out),
        table,
    )
    said = (
        label
        for entry in entries
        for labels in (entry.labels, *(read.labels for read in entry.reads))
        for label in labels
    )
    return result.renamed(spellings(said, (m.label for entry in entries for m in entry.marks)))


def _list(path: Path, follow_links: bool) -> tuple[Listing, bool]:
    """The files, and whether they are those around one label file, which is read alone."""
    if not path.exists():
        raise CxrError(f"{path} does not exist.")
    if path.is_dir() or is_zip(path):
        return list_files(path, follow_links=follow_links), False
    if not LABEL_SUFFIX.search(path.name):
        raise CxrError(f"{path.name} is not a folder, a zip or a label file.")
    listing = list_files(path.parent, follow_links=follow_links)
    if refused := listing.refused.get(path.name):
        raise CxrError(f"{path.name}: {refused.reason}")
    labels: dict[str, ImageFile] = {path.name: path}
    if path.suffix.lower() in (".json", ".yaml", ".yml") and SIDE_TABLE in listing.labels:
        labels[SIDE_TABLE] = listing.labels[SIDE_TABLE]
    if path.suffix.lower() in (".yaml", ".yml"):  # YOLO's labels are in the files below it
        texts = {name: file for name, file in listing.labels.items() if name.endswith(".txt")}
        return replace(listing, labels=labels | texts), False
    return replace(listing, labels=labels), True


def _match(found: list[LabelFile], images: Matcher) -> tuple[dict[str, list[Row]], list[Skipped]]:
    rows: dict[str, list[Row]] = defaultdict(list)
    skipped = []
    for labels in found:
        skipped += labels.skipped
        matches = {name: images.find(name, labels.name) for name in {r.image for r in labels.rows}}
        closest: dict[str, tuple[int, bool]] = {}
        for match in matches.values():
            closest[match.name] = max(match.closeness, closest.get(match.name, match.closeness))
        for row in labels.rows:
            match, item = matches[row.image], where(labels.name, row.place, row.image)
            if not match.name and row.facts.get("other_name"):
                match = images.find(row.facts["other_name"], labels.name)
            if match.problem:
                skipped.append(Skipped(item, match.problem))
            # Beside rows for b/1.png, a row for a/1.png means another image, which is missing.
            elif match.closeness[0] < closest.get(match.name, match.closeness)[0] and (
                "/" in row.image.replace("\\", "/")
            ):
                skipped.append(Skipped(item, NOT_FOUND))
            else:
                rows[match.name].append(row)
    return rows, skipped


def _entries(
    listing: Listing, rows: Mapping[str, list[Row]], source: str, alone: bool, all_views: bool
) -> tuple[list[Entry], list[Skipped]]:
    masks = {name for name in listing.images if name not in rows and is_mask(name)}
    classes = folder_classes(name for name in listing.images if name not in masks)
    said = [row for group in rows.values() for row in group]
    if any(row.labels is not None or row.marks for row in said):
        # Beside label files, a folder is only a class if it is plainly one.
        known = {class_key(label) for row in said for label in row.labels or ()}
        known |= {class_key(mark.label) for row in said for mark in row.marks}
        plain = {c for c in set(classes.values()) if class_key(c) in known or is_familiar(c)}
        classes = {name: label for name, label in classes.items() if label in plain}
    folders = {name.rpartition("/")[0] for name in rows}
    entries, skipped = [], []
    patients: dict[str, str] = {}  # P7 and p7 are one person
    for name, file in listing.images.items():
        if alone and name not in rows:
            if name.rpartition("/")[0] in folders:
                skipped.append(Skipped(name, "The label file does not list it."))
            continue
        entry = make_entry(name, file, source, rows.get(name, ()), classes.get(name, ""))
        if name in masks:
            skipped.append(Skipped(name, "A mask, not a radiograph."))
        elif not all_views and (reason := not_frontal(entry.view, entry.modality)):
            skipped.append(Skipped(name, reason))
        else:
            usual = patients.setdefault(entry.patient.casefold(), entry.patient)
            entries.append(entry if usual == entry.patient else replace(entry, patient=usual))
    return entries, skipped
