"""A table of results that can be shown, or saved as CSV or LaTeX."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cxrcore.studies.wording import UNDEFINED, figure, span

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # these would extend a \\
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "−": "$-$",
        "–": "--",
        "\n": " ",
    }
)


@dataclass(frozen=True)
class Cell:
    """A fraction, with its interval or its ± margin."""

    value: float | None
    measure: str = ""
    interval: Sequence[float] | None = None
    margin: float | None = None
    sign: str = ""  # "+" for a difference
    flagged: bool = False

    @classmethod
    def spread(cls, spread: Mapping[str, Any], measure: str = "") -> "Cell":
        return cls(spread["mean"], measure, margin=spread["margin"])

    @property
    def text(self) -> str:
        return figure(self.value, self.measure, self.sign)

    @property
    def detail(self) -> str:
        if self.margin is not None:
            return "± " + figure(self.margin, self.measure).removesuffix("%")
        return span(self.interval, self.measure, self.sign)

    def __str__(self) -> str:
        return (
            f"{self.text} ({self.detail})"
            if self.interval
            else f"{self.text} {self.detail}".strip()
        )


Entry = Cell | str | int


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    totals: Sequence[Sequence[Entry]] = ()
    by_image: bool = False
    headings: int = 1  # leading columns that name the row

    @property
    def heading(self) -> str:
        return f"{self.title} (split by image)" if self.by_image else self.title

    def csv(self) -> str:
        """Unrounded fractions, with the ends of an interval in columns of their own."""
        import pandas as pd

        from cxrcore.tables import write_table

        names, columns = [], []
        for name, *entries in zip(self.columns, *self.rows, *self.totals, strict=True):
            parts = [_parts(entry) for entry in entries]
            for suffix in ("", " low", " high", " margin"):
                if any(suffix in part for part in parts):
                    names.append(name + suffix)
                    columns.append([part.get(suffix, "") for part in parts])
        frame = pd.DataFrame(zip(*columns, strict=True), columns=names, dtype=object)
        return write_table(frame.assign(Split="by image") if self.by_image else frame)

    def latex(self) -> str:
        """Needs the booktabs and graphicx packages. It shrinks if it is wider than the text."""
        header = [r"\shortstack[r]{" + _latex_wrapped(name) + "}" for name in self.columns]
        alignment = "l" * self.headings + "r" * (len(self.columns) - self.headings)
        caption = f"{self.heading}. {self.caption}".translate(_LATEX)
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{caption}}}",
                r"\medskip\setlength{\tabcolsep}{4pt}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                _latex_line(header),
                r"\midrule",
                *_latex_rows(self.rows),
                *([r"\midrule", *_latex_rows(self.totals)] if self.totals else []),
                r"\bottomrule",
                r"\end{tabular}}",
                "\\end{table}\n",
            ]
        )


def show(entry: Entry) -> str:
    return f"{entry:,}" if isinstance(entry, int) else str(entry)


def _latex_line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_wrapped(name: str) -> str:
    lines = textwrap.wrap(name, 12, break_long_words=False)
    return r"\\".join(line.translate(_LATEX) for line in lines)


def _latex_value(entry: Entry) -> str:
    if not isinstance(entry, Cell):
        return show(entry).translate(_LATEX)
    return r"\bfseries " * entry.flagged + entry.text.translate(_LATEX)


def _latex_rows(rows: Sequence[Sequence[Entry]]) -> Iterator[str]:
    """Intervals go under their values, as on the page."""
    for row in rows:
        yield _latex_line(map(_latex_value, row))
        details = [e.detail.translate(_LATEX) if isinstance(e, Cell) else "" for e in row]
        if any(details):
            yield _latex_line(detail and rf"\scriptsize {detail}" for detail in details)


def _parts(entry: Entry) -> dict[str, Any]:
    if not isinstance(entry, Cell):
        return {"": entry}
    parts: dict[str, Any] = {"": UNDEFINED if entry.value is None else entry.value}
    if entry.interval:
        parts[" low"], parts[" high"] = entry.interval
    if entry.margin is not None:
        parts[" margin"] = entry.margin
    return parts
