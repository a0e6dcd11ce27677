"""A table of results that can be shown, or saved as CSV or LaTeX."""

from collections.abc import Mapping, Sequence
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
        """Needs the booktabs package."""

        def lines(rows: Sequence[Sequence[Entry]]) -> list[str]:
            return [" & ".join(show(e).translate(_LATEX) for e in row) + r" \\" for row in rows]

        alignment = "l" * self.headings + "r" * (len(self.columns) - self.headings)
        caption = f"{self.heading}. {self.caption}".translate(_LATEX)
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{caption}}}",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                *lines([self.columns]),
                r"\midrule",
                *lines(self.rows),
                *([r"\midrule", *lines(self.totals)] if self.totals else []),
                r"\bottomrule",
                r"\end{tabular}",
                "\\end{table}\n",
            ]
        )


def show(entry: Entry) -> str:
    return f"{entry:,}" if isinstance(entry, int) else str(entry)


def _parts(entry: Entry) -> dict[str, Any]:
    if not isinstance(entry, Cell):
        return {"": entry}
    parts: dict[str, Any] = {"": UNDEFINED if entry.value is None else entry.value}
    if entry.interval:
        parts[" low"], parts[" high"] = entry.interval
    if entry.margin is not None:
        parts[" margin"] = entry.margin
    return parts
