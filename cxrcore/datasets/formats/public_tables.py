"""The tables of public datasets, each known by its header."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from cxrcore.datasets.formats.columns import guess_columns, split_findings, table_rows
from cxrcore.datasets.formats.rows import Mark, Row, corners
from cxrcore.datasets.model import NO_FINDING
from cxrcore.tables import header_key, numbers

APPEARANCES = (
    "Negative for Pneumonia",
    "Typical Appearance",
    "Indeterminate Appearance",
    "Atypical Appearance",
)


@dataclass(frozen=True)
class TableFormat:
    name: str
    headers: str  # the keys that give it away
    columns: Mapping[str, str]  # the key for each field whose header would be guessed wrong
    findings: Callable[[str], list[str]] = split_findings

    def rows(self, name: str, table: pd.DataFrame) -> list[Row]:
        headers = by_key(table)
        fixed = {field: headers[key] for field, key in self.columns.items()}
        guessed = guess_columns(h for h in table.columns if h not in fixed.values())
        return table_rows(name, table, guessed | fixed, self.findings)


def _cohen_findings(cell: str) -> list[str]:
    """`COVID-19, ARDS` is two findings; `Pneumonia/Viral/COVID-19` is a path to one."""
    return [finding.rsplit("/")[-1] for finding in cell.split(",")] if cell != "N/A" else []


def _rsna_findings(cell: str) -> list[str]:
    return [{"0": NO_FINDING, "1": "Pneumonia"}.get(cell.replace(",", ".").split(".")[0], cell)]


FORMATS = (
    TableFormat(
        "NIH boxes",
        "imageindex findinglabel bboxx y w h",
        {"x_min": "bboxx", "y_min": "y", "width": "w", "height": "h"},
    ),
    TableFormat("NIH entries", "imageindex findinglabels", {}),
    TableFormat("Cohen", "patientid finding filename view", {}, _cohen_findings),
    TableFormat("Hannover", "patientid imageid projection finding", {}),
    TableFormat(
        "RSNA", "patientid x y width height target", {"image": "patientid"}, _rsna_findings
    ),
    TableFormat("VinDr", "imageid classname xmin ymin xmax ymax", {}),
    TableFormat("cxrlab CSV", "image label", {}),
)


def by_key(table: pd.DataFrame) -> dict[str, str]:
    return {header_key(header): header for header in table.columns}


def known_format(table: pd.DataFrame) -> TableFormat | None:
    keys = set(by_key(table))
    return next((format for format in FORMATS if keys >= set(format.headers.split())), None)


def is_siim_images(table: pd.DataFrame) -> bool:
    return set(by_key(table)) >= {"id", "boxes", "label", "studyinstanceuid"}


def siim_appearances(table: pd.DataFrame) -> dict[str, str]:
    """Each study's class, if this is SIIM's study table."""
    headers = by_key(table)
    if not set(headers) >= {"id", *map(header_key, APPEARANCES)}:
        return {}
    marked = numbers(table[[headers[header_key(name)] for name in APPEARANCES]]).to_numpy() == 1
    return {
        study.removesuffix("_study"): APPEARANCES[flags.argmax()]
        for study, flags in zip(table[headers["id"]], marked, strict=True)
        if flags.any()
    }


def siim_rows(name: str, table: pd.DataFrame, appearances: Mapping[str, str]) -> list[Row]:
    """Opacities take their study's appearance as their class, so an image has one label."""
    headers = by_key(table)
    columns = {"image": headers["id"], "study": headers["studyinstanceuid"]}
    rows = []
    for row, cell in zip(table_rows(name, table, columns), table[headers["label"]], strict=True):
        words, appearance = cell.split(), appearances.get(row.facts["study"])
        marks = tuple(
            Mark(appearance or words[i], corners(*words[i + 2 : i + 6]), "", None, name, row.place)
            for i in range(0, len(words), 6)
            if words[i].lower() != "none"
        )
        labels = (appearance,) if appearance else (NO_FINDING,) if words and not marks else ()
        rows.append(
            replace(row, image=row.image.removesuffix("_image"), labels=labels, marks=marks)
        )
    return rows
