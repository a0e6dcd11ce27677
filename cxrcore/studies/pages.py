"""Results as HTML, for the portal and for report.html alike.

The fragments hold no inline script or style. A page that shows one loads `report.css`, plotly.js
and `report.js`. Everything is escaped, and drawn from the stored report alone.
"""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cxrcore import DISCLAIMER
from cxrcore.colours import class_colours
from cxrcore.studies import wording
from cxrcore.studies.charts import Figure
from cxrcore.studies.comparison_views import comparison_figures, comparison_tables
from cxrcore.studies.figures import figures, loss_curves
from cxrcore.studies.model_card import FOR_THE_AUTHORS, card_sections, card_tables
from cxrcore.studies.sheet import Cell, show
from cxrcore.studies.tables import headline, tables

STATIC = Path(__file__).parent / "static"

Report = Mapping[str, Any]
CellUrl = Callable[[str, str], str]


def results_html(
    report: Report, *, cell_url: CellUrl | None = None, errors: Sequence[Report] = ()
) -> Markup:
    """The dashboard of a report or an evaluation. `cell_url(truth, predicted)` links the matrix."""
    return _render(
        "results.html",
        report=report,
        tables=tables(report),
        figures=figures(report),
        colours=class_colours(report.get("classes") or report["audit"]["classes"]),
        cell_url=cell_url,
        errors=errors,
    )


def model_card_html(report: Report) -> Markup:
    return _render(
        "model_card.html",
        report=report,
        sections=card_sections(report),
        tables=tables(report) | card_tables(report),
        colours=class_colours(report["study"]["classes"]),
        unknown=FOR_THE_AUTHORS,
    )


def comparison_html(comparison: Report) -> Markup:
    return _render(
        "comparison.html",
        experiments=comparison["experiments"],
        tables=comparison_tables(comparison),
        figures=comparison_figures(comparison),
    )


def loss_html(histories: Mapping[str, Sequence[Mapping[str, float]]]) -> Markup:
    return figures_html({"loss": loss_curves(histories)})


def figures_html(figures: Mapping[str, Figure]) -> Markup:
    return _render("figures.html", figures=figures)


def standalone_html(report: Report, errors: Sequence[Report] = ()) -> str:
    """A whole page, whose policy allows its own two scripts and no connection."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    scripts = [plotly, (STATIC / "report.js").read_text("utf-8")]
    hashes = [b64encode(sha256(script.encode()).digest()).decode() for script in scripts]
    return str(
        _render(
            "standalone.html",
            report=report,
            results=results_html(report, errors=errors),
            card=model_card_html(report) if "study" in report else "",
            styles=[
                Markup((STATIC / name).read_text("utf-8")) for name in ("page.css", "report.css")
            ],
            scripts=[Markup(script) for script in scripts],
            allowed=" ".join(f"'sha256-{digest}'" for digest in hashes),
        )
    )


def _render(template: str, **context: Any) -> Markup:
    return Markup(_templates().get_template(template).render(context))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("cxrcore.studies"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(wording=wording, headline=headline, disclaimer=DISCLAIMER)
    templates.filters.update(
        show=show, data_url=lambda text, kind: f"data:{kind};charset=utf-8,{quote(text)}"
    )
    templates.tests["cell"] = lambda entry: isinstance(entry, Cell)
    return templates
