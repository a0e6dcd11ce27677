"""Reading the labels of what is to be imported, and saying what was understood."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cxrcore.datasets import Entry, Skipped, Survey, survey
from cxrcore.datasets.labels import spellings
from cxrcore.datasets.reading import survey_all
from portal.jobs.services import storable

MAX_CLASSES = 1000
EXAMPLES = 6


@dataclass(frozen=True)
class Options:
    """The user's answers to the preview."""

    columns: dict[str, str] | None = None
    classes: dict[str, str] = field(default_factory=dict)
    all_views: bool = False


def survey_paths(name: str, paths: Sequence[Path], options: Options) -> Survey:
    """One path is a source called `name`. Several are sources under their own names."""
    if len(paths) == 1:
        return survey(paths[0], source=name, columns=options.columns, all_views=options.all_views)
    parts = survey_all(paths, columns=options.columns, all_views=options.all_views).items()
    found = Survey(
        ", ".join(sorted({part.format for _, part in parts})),
        tuple(replace(e, name=f"{key}/{e.name}") for key, part in parts for e in part.entries),
        tuple(replace(s, item=f"{key}/{s.item}") for key, part in parts for s in part.skipped),
        next((part.table for _, part in parts if part.table), None),
    )
    return found.renamed(spellings(label for entry in found.entries for label in entry.labels))


def describe(found: Survey) -> dict[str, Any]:
    """The preview, as JSON. No image has been opened yet."""
    entries = found.entries
    classes = Counter(label for entry in entries for label in entry.labels)
    patients = [(entry.source, _patient(entry)) for entry in entries if _patient(entry)]
    problem = "" if entries else "No image can be imported."
    if len(classes) > MAX_CLASSES:
        problem = f"There are {len(classes):,} classes; the limit is {MAX_CLASSES:,}."
        classes.clear()
    preview = {
        "format": found.format,
        "problem": problem,
        "table": asdict(found.table) if found.table else None,
        "images": len(entries),
        "patients": len(set(patients)),
        "without_patient": len(entries) - len(patients),
        "boxes": sum(len(entry.marks) for entry in entries),
        "unlabelled": sum(not entry.labels for entry in entries),
        "classes": sorted(classes.items()),
        "skipped": len(found.skipped),
        "reasons": _by_reason(found.skipped),
        "examples": [
            {"name": e.name, "patient": _patient(e), "labels": e.labels, "boxes": len(e.marks)}
            for e in entries[:: max(1, len(entries) // EXAMPLES)][:EXAMPLES]
        ],
    }
    return _storable(preview)


def _patient(entry: Entry) -> str:
    return entry.patient or entry.group


def _by_reason(skipped: Iterable[Skipped]) -> list[dict[str, Any]]:
    items = defaultdict(list)
    for skip in skipped:
        items[skip.reason].append(skip.item)
    commonest = sorted(items, key=lambda reason: -len(items[reason]))[:8]
    return [{"reason": r, "count": len(items[r]), "examples": items[r][:3]} for r in commonest]


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    return storable(value) if isinstance(value, str) else value
