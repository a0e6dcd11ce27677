"""Scores and audits, as a terminal shows them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cxrcore.cli.console import out

if TYPE_CHECKING:
    from cxrcore.studies.sheet import Table

# A terminal has room for these columns; the JSON and the page have the rest.
_CLASS_COLUMNS = ("Class", "Images", "Sensitivity", "Specificity", "PPV", "F1", "AUC")


def print_metrics(report: Mapping[str, Any]) -> None:
    """A report, metrics alone, or `{"audit": audit}`."""
    from cxrcore.studies.tables import headline, tables
    from cxrcore.studies.wording import HEADLINE_NAMES, basis

    found = tables(report)
    if overlap := report.get("overlap"):
        out.print(overlap["message"], style="yellow" if overlap["images"] else "")
    if report.get("classes"):
        out.print(f"{basis(report)} Ranges are 95% intervals.\n")
        for key, cell in headline(report).items():
            out.print(f"  {HEADLINE_NAMES[key]:<24}{cell}", style="bold" * (key == "accuracy"))
        _print_table(found["classes"], _CLASS_COLUMNS)
    if "boxes" in found:
        _print_table(found["boxes"])
    if external := report.get("external"):
        out.print("External set", style="bold")
        print_metrics(external)
    if audited := report.get("audit"):
        _print_table(found["audit"])
        out.print(audited["verdict"], style="bold red" if audited["shortcut"] else "")
        for finding in audited["findings"]:
            out.print(f"{finding['level'].capitalize()}: {finding['text']}")
    for note in report.get("notes", ()):
        out.print(f"Note: {note}")


def _print_table(table: "Table", wanted: tuple[str, ...] = ()) -> None:
    from rich import box
    from rich.table import Table as Grid
    from rich.text import Text

    from cxrcore.studies.sheet import Cell, show

    kept = [at for at, name in enumerate(table.columns) if not wanted or name in wanted]
    grid = Grid(title=Text(table.heading, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for at in kept:
        grid.add_column(Text(table.columns[at]), justify="right" if at else "left", overflow="fold")
    for row in (*table.rows, *table.totals[:2]):
        grid.add_row(
            *(
                Text(e.text, "bold red" * e.flagged) if isinstance(e, Cell) else Text(show(e))
                for e in (row[at] for at in kept)
            )
        )
    out.print("", grid)
