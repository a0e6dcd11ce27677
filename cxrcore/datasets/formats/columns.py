"""Our own table, and any other whose columns can be guessed or are mapped by the user."""

import re
from collections.abc import Callable, Iterable, Mapping

import pandas as pd

from cxrcore.datasets.formats.fields import HEADERS
from cxrcore.datasets.formats.rows import Mark, Row, class_name, corners
from cxrcore.datasets.labels import is_blank, is_no_finding
from cxrcore.errors import CxrError
from cxrcore.tables import header_key, numbers

_FACTS = ("patient", "study", "source", "view", "modality", "sex", "age", "split")
_PATIENT = re.compile(
    r"(anon\w*|id)?(pa[tcz]ient(en|e)?|pat|pt|subject|subj|participant|person)"
    r"(u?id|nr|no|num|number|nummer|code|key)?"
)
_BOX = ("x_min", "y_min", "x_max", "y_max", "width", "height")


def guess_columns(headers: Iterable[str]) -> dict[str, str]:
    free = {header_key(re.sub(r"\(.*\)$", "", header)): header for header in headers}
    columns = {}
    for field, names in HEADERS.items():
        if key := next((name for name in names if name in free), None):
            columns[field] = free.pop(key)
    # A case may be one visit, so it stands for the patient only if nothing else does.
    others = [*filter(_PATIENT.fullmatch, free), *(k for k in ("caseid", "case") if k in free)]
    if others:
        columns.setdefault("patient", free[others[0]])
    if not any(field in columns for field in ("x_min", "x_max")):
        # Without a box, `y` is likelier a target, and `width` the image's.
        return {field: header for field, header in columns.items() if field not in _BOX}
    if "x_max" in columns:
        return {f: header for f, header in columns.items() if f not in ("width", "height")}
    return columns


def split_findings(cell: str) -> list[str]:
    return cell.split("|")


def table_rows(
    name: str,
    table: pd.DataFrame,
    columns: Mapping[str, str],
    findings: Callable[[str], list[str]] = split_findings,
) -> list[Row]:
    """`columns` gives each field's header, and `findings` the labels in one cell."""
    if missing := [header for header in columns.values() if header not in table.columns]:
        raise CxrError(f"There is no column “{missing[0]}”. There are: {', '.join(table.columns)}.")
    if "image" not in columns:
        raise CxrError(f"No column names the image, among: {', '.join(table.columns)}.")
    cells = {field: table[header].tolist() for field, header in columns.items()}
    facts = [field for field in _FACTS if field in cells]
    rows = []
    for index, (line, box) in enumerate(zip(table.index, _boxes(table, columns), strict=True)):
        place, labels = f"line {line}", None
        reader = cells["reader"][index] if "reader" in cells else ""
        if "label" in cells:
            found = map(class_name, findings(cells["label"][index]))
            labels = tuple(label for label in found if not is_blank(label))
        marks = tuple(
            Mark(label, corners(*box), reader, None, name, place)
            for label in labels or ("",)
            # Some tables fill a normal image's box with zeros, or with 0, 0, 1, 1.
            if box is not None and not (is_no_finding(label) and not max(box) > 1)
        )
        known = {field: cells[field][index] for field in facts}
        rows.append(Row(cells["image"][index], place, labels, marks, False, reader, known))
    return rows


def _boxes(table: pd.DataFrame, columns: Mapping[str, str]) -> list[list[float] | None]:
    if not any(field in columns for field in _BOX):
        return [None] * len(table)
    sized = "x_max" not in columns
    fields = ["x_min", "y_min", *(("width", "height") if sized else ("x_max", "y_max"))]
    if missing := [field for field in fields if field not in columns]:
        raise CxrError(f"A box needs four columns, and there is none for {' or '.join(missing)}.")
    text = table[[columns[field] for field in fields]]
    values = numbers(text).to_numpy(copy=True)
    if sized:
        values[:, 2:] += values[:, :2]
    return [
        None if all(map(is_blank, cells)) else box
        for cells, box in zip(text.to_numpy().tolist(), values.tolist(), strict=True)
    ]
