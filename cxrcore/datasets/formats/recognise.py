"""Work out which files hold labels, and in which format."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

import pandas as pd

from cxrcore.datasets.files import IMAGE_SUFFIX
from cxrcore.datasets.formats import public_tables, yolo
from cxrcore.datasets.formats.coco import read_coco
from cxrcore.datasets.formats.columns import guess_columns, table_rows
from cxrcore.datasets.formats.fields import GuessedTable
from cxrcore.datasets.formats.folders import split_named
from cxrcore.datasets.formats.rows import LabelFile, Row
from cxrcore.datasets.formats.xml import read_xml
from cxrcore.datasets.matching import Matcher
from cxrcore.datasets.model import Skipped
from cxrcore.errors import CxrError
from cxrcore.imaging import MAX_BYTES, ImageFile, read_file
from cxrcore.tables import decode_text, read_table

UNKNOWN = "Not a label file in a known format."
_WORKBOOKS = (".xls", ".xlsx", ".ods")
_FACTS = ("image", "patient", "view", "modality", "sex", "age")


class Recogniser:
    """Reads a source's label files. One that cannot be read is noted, and stops no other."""

    def __init__(
        self, files: Mapping[str, ImageFile], images: Matcher, columns: Mapping[str, str] | None
    ) -> None:
        self.found: list[LabelFile] = []
        self.unread: list[Skipped] = []
        self.broken: list[Skipped] = []
        self.guessed: GuessedTable | None = None
        self._images = images
        self._table_files: set[str] = set()
        self._tables: dict[str, tuple[pd.DataFrame, list[Skipped]]] = {}
        self._names: dict[str, dict[int, str]] = {}
        # Class names come first, and then the files that use them.
        for name in sorted(files, key=lambda name: not yolo.NAMES_FILE.fullmatch(name)):
            with self._reading(name):
                self._read(name, files[name])
        self._read_tables(columns)

    @property
    def unreadable_tables(self) -> list[Skipped]:
        """Those whose cells could not be seen, unless they were saved again under the same stem."""
        read = {_stem(name) for name in self._tables}
        unseen = {name for name in self._table_files if _stem(name) not in read}
        return [file for file in self.broken if file.item in unseen]

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except CxrError as error:
            self.broken.append(Skipped(name, str(error)))

    def _read(self, name: str, file: ImageFile) -> None:
        suffix = PurePosixPath(name).suffix.lower()
        data = read_file(file)
        if suffix in (".csv", ".tsv", ".gz", *_WORKBOOKS) or (
            suffix == ".txt" and _has_header(data)
        ):
            if data.strip():
                self._table_files.add(name)
            if suffix in _WORKBOOKS:
                raise CxrError("Workbooks are not read. Save the sheet as “CSV UTF-8”.")
            bad: list[Skipped] = []
            table = read_table(
                inflate(data) if suffix == ".gz" else data,
                lambda line, why: bad.append(Skipped(f"{name}, line {line}", why)),
            )
            _check_header(table.columns)
            self._tables[name] = table, bad
        elif yolo.NAMES_FILE.fullmatch(name):
            if names := yolo.read_names(name, decode_text(data)):
                _check_header(re.split(r"[\s,;]", names.get(0, "")))
                self._names.setdefault(name.rpartition("/")[0], names)
        elif labels := self._other_format(name, suffix, data):
            self.found.append(labels)
        elif suffix != ".data":
            self.unread.append(Skipped(name, UNKNOWN))

    def _other_format(self, name: str, suffix: str, data: bytes) -> LabelFile | None:
        if suffix == ".xml":
            return read_xml(name, data)
        if suffix == ".json":
            return read_coco(name, decode_text(data))
        if suffix != ".txt":
            return None
        text = decode_text(data)
        split = split_named(re.split("[_.]", PurePosixPath(name).name)[0])
        listing = "ImageSets/" in name or bool(split and not text.strip())
        if self._images.find(yolo.image_of(name), name).name or (
            yolo.looks_like_yolo(text) and not listing
        ):
            return yolo.read_yolo(name, text, self._nearest_names(name)) if _numeric(text) else None
        if split:
            lines = enumerate(map(str.strip, text.splitlines()), 1)
            rows = [Row(line, f"line {n}", facts={"split": split}) for n, line in lines if line]
            return LabelFile(name, "", rows)
        return LabelFile(name, "", []) if listing else None  # VOC's other lists

    def _nearest_names(self, name: str) -> dict[int, str]:
        while name:
            if (name := name.rpartition("/")[0]) in self._names:
                return self._names[name]
        if not self._names and any(yolo.NAMES_FILE.fullmatch(file.item) for file in self.broken):
            raise CxrError("The file with its class names cannot be read.")
        return next(iter(self._names.values()), {})

    def _read_tables(self, columns: Mapping[str, str] | None) -> None:
        appearances: dict[str, str] = {}
        for name, (table, _) in list(self._tables.items()):
            with self._reading(name):
                if studies := public_tables.siim_appearances(table):
                    appearances |= studies
                    del self._tables[name]
        unknown = []
        wanted = set((columns or {}).values()) - {""}
        if wanted and not any(set(table.columns) >= wanted for table, _ in self._tables.values()):
            raise CxrError(f"No table has the columns: {', '.join(sorted(wanted))}.")
        for name, (table, bad) in self._tables.items():
            mapped = wanted and set(table.columns) >= wanted
            with self._reading(name):
                if mapped:
                    self._guess(name, table, bad, columns)
                elif public_tables.is_siim_images(table):
                    rows = public_tables.siim_rows(name, table, appearances)
                    self.found.append(LabelFile(name, "SIIM", rows, bad))
                elif known := public_tables.known_format(table):
                    self.found.append(LabelFile(name, known.name, known.rows(name, table), bad))
                else:
                    unknown.append(name)
        labelled = any(labels.format for labels in self.found)
        # Beside real labels, a stray table may be a submission or some model's predictions.
        for name in () if labelled else unknown:
            with self._reading(name):
                self._guess(name, *self._tables[name], columns)
        # A table that gave no labels may still know the patients, whom folds must keep together.
        used = {labels.name for labels in self.found}
        for name, (table, bad) in self._tables.items():
            if name in used:
                continue
            facts = {f: h for f, h in self._columns(name, table, columns).items() if f in _FACTS}
            if "image" in facts and facts.keys() & {"patient", "view"}:
                self.found.append(LabelFile(name, "", table_rows(name, table, facts), bad))
            elif labelled and name in unknown:
                self.unread.append(Skipped(name, UNKNOWN))

    def _columns(
        self, name: str, table: pd.DataFrame, chosen: Mapping[str, str] | None
    ) -> dict[str, str]:
        """Each field's header: the user's choice where this table has it, or else a guess."""
        chosen = {f: h for f, h in (chosen or {}).items() if not h or h in table.columns}
        guess = guess_columns(table.columns).get("image")
        if "image" not in chosen and (header := self._image_column(name, table, guess)):
            chosen["image"] = header
        columns = guess_columns(h for h in table.columns if h not in chosen.values()) | chosen
        return {field: header for field, header in columns.items() if header}

    def _guess(
        self, name: str, table: pd.DataFrame, bad: list[Skipped], chosen: Mapping[str, str] | None
    ) -> None:
        columns, problem = self._columns(name, table, chosen), ""
        try:
            rows = table_rows(name, table, columns)
            self.found.append(LabelFile(name, "Table with guessed columns", rows, bad))
            if "label" not in columns:
                problem = f"No column holds a class, among: {', '.join(table.columns)}."
        except CxrError as error:
            problem = str(error)
            raise
        finally:
            if self.guessed is None or (self.guessed.problem and not problem):
                self.guessed = GuessedTable(name, tuple(table.columns), columns, problem)

    def _image_column(self, name: str, table: pd.DataFrame, guess: str | None) -> str | None:
        """The column whose values name the most images, whatever its header."""
        rows = table.iloc[:: max(1, len(table) // 200), :100]
        hits = {
            header: len({self._images.find(cell, name).name for cell in rows[header]} - {""})
            for header in rows.columns
        }
        best = max(hits, key=lambda header: (hits[header], header == guess), default=None)
        return best if best and hits[best] else None


def _check_header(cells: Iterable[str]) -> None:
    if any(map(IMAGE_SUFFIX.search, cells)):
        raise CxrError("The table has no header. Save it as CSV under one, such as image,label.")


def _stem(name: str) -> PurePosixPath:
    return PurePosixPath(name).with_suffix("")


def _has_header(data: bytes) -> bool:
    """Whether a .txt file is a table, as a spreadsheet saves one. It may be in any encoding."""
    lines = data[:2000].decode("utf-8-sig", errors="ignore").splitlines()[:5]
    return any(len(guess_columns(re.split("[\t,;]", line))) > 1 for line in lines if len(line) > 5)


def _numeric(text: str) -> bool:
    """False for a report that is named after its image."""
    return not text.strip() or text.lstrip()[0].isdigit()


def inflate(data: bytes) -> bytes:
    try:
        return read_file(gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1))
    except (OSError, EOFError, zlib.error):
        raise CxrError("The compressed file is damaged or truncated.") from None
