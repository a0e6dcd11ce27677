"""Read tables as spreadsheets save them, and write tables that spreadsheets cannot run."""

import csv
import io
import re
import statistics
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Protocol

import pandas as pd

from cxrcore.errors import CxrError

_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?")
_LOOKAHEAD = 50  # rows that decide the delimiter and the header


class Readable(Protocol):
    def read_bytes(self) -> bytes: ...


def decode_text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CxrError(
            f"Line {line} is not UTF-8 text. Save the file with the UTF-8 encoding "
            "(in a spreadsheet, as “CSV UTF-8”)."
        ) from None


def header_key(header: str) -> str:
    """Equal for `Patient ID`, `patient_id` and `patientId`."""
    return re.sub(r"[\W_]", "", header.casefold())


def read_table(
    file: Readable | bytes, on_bad_row: Callable[[int, str], None] | None = None
) -> pd.DataFrame:
    """Every cell as text, indexed by line number. Title rows and blank rows are passed over.

    A row with more cells than the header goes to `on_bad_row`, or else is an error.
    """
    text = decode_text(file if isinstance(file, bytes) else file.read_bytes())
    if "\0" in text:
        raise CxrError("This is not a text table. Save it as “CSV UTF-8”.")
    rows = dict(_rows(text, max(",;\t|", key=lambda delimiter: _width(text, delimiter))))
    if not rows:
        raise CxrError("The table is empty.")
    # An open quotation mark makes one cell of all the rows after it.
    if text.count('"') % 2 and any("\n" in cell for row in rows.values() for cell in row):
        raise CxrError("A quotation mark is never closed.")
    start = _header_line(rows)
    header = rows[start]
    body = {}
    for line, row in rows.items():
        if line <= start or row == header:  # joined files repeat their header
            continue
        if not any(row[len(header) :]):
            body[line] = row[: len(header)] + [""] * (len(header) - len(row))
            continue
        problem = f"has {len(row)} cells, but the header has {len(header)}. Quote any commas."
        if on_bad_row is None:
            raise CxrError(f"Line {line} {problem}")
        on_bad_row(line, f"The row {problem}")
    if len(body) * len(header) > 4 * len(text) + 10**6:
        raise CxrError("The table's header is far wider than its rows.")
    table = pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)
    table = table.loc[:, [bool(name) for name in header]]
    if table.columns.has_duplicates:
        raise CxrError(f"Two columns are named “{table.columns[table.columns.duplicated()][0]}”.")
    return table


def numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Text as floats, with decimal points or decimal commas. What is no number becomes NaN."""
    text = pd.Series(cells.to_numpy().ravel(), dtype=object).astype(str).str.normalize("NFKC")
    text = text.str.replace(r"[\s'’]", "", regex=True).str.replace("−", "-")
    if (comma := text.str.fullmatch(r"[+-]?[\d.]*,[\d.,]+(?:[eE][+-]?\d+)?")).any():
        thousands = text.str.fullmatch(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
        if (comma & ~thousands).any():
            grouped = comma | text.str.fullmatch(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+")
            text = text.mask(grouped, text.str.replace(".", "").str.replace(",", "."))
        elif text.str.contains(r"\.\d").any():
            text = text.str.replace(",", "")
        else:
            first = int(comma.argmax())
            raise CxrError(
                f"Line {cells.index[first // cells.shape[1]]}: the comma in {text[first]} may mark "
                "decimals or thousands. Save numbers without a thousands separator."
            )
    values = pd.to_numeric(text, errors="coerce").to_numpy(float).reshape(cells.shape)
    return pd.DataFrame(values, index=cells.index, columns=cells.columns)


def write_table(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would take for a formula starts with an apostrophe."""
    safe = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        safe[column] = frame[column].map(_escape)
    return safe.rename(columns=_escape).to_csv(index=False, lineterminator="\n")


def _escape(cell: Any) -> Any:
    risky = isinstance(cell, str) and re.match(_FORMULA, cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _clean(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and re.match(_FORMULA, cell) else cell


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [_clean(cell) for cell in row]):
                yield reader.line_num, cells
    except csv.Error:  # a cell of over 128 kB
        raise CxrError(f"A quotation mark before line {reader.line_num} is never closed.") from None


def _width(text: str, delimiter: str) -> int:
    """Cells in a typical row, if a row of names is as wide: decimal commas split only data."""
    rows = [row for _, row in islice(_rows(text[:100_000], delimiter), _LOOKAHEAD)]
    typical = statistics.median_high([len(row) for row in rows] or [0])
    named = [len(row) for row in rows if not any(cell[:1].isdigit() for cell in row)]
    return min(typical, max(named, default=typical))


def _header_line(rows: dict[int, list[str]]) -> int:
    """The first row that is as full as the data. A row index's column has no name."""
    filled = {
        line: sum(map(bool, row)) + (not row[0] and len(row) > 2)
        for line, row in islice(rows.items(), _LOOKAHEAD)
        if not (row[0].startswith(("# ", "sep=")) and not any(row[2:]))
    } or {next(iter(rows)): 1}
    widest = max(filled.values())
    enough = min(widest, max(2, statistics.median_high(filled.values()) // 2 + 1))
    return next(line for line, count in filled.items() if count >= enough)
