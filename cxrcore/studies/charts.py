"""Building blocks for plotly.js figures. The page's script adds the theme."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

NEUTRAL = "#8794a3"
Spec = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    spec: Spec  # {data, layout}

    def split_by_image(self) -> "Figure":
        """With the label inside the picture, so that it is in the download too."""
        label = {"text": "Split by image", "showarrow": False, "font": {"size": 11}}
        label |= {"xref": "paper", "yref": "paper", "x": 1, "y": 1, "yanchor": "bottom"}
        layout = self.spec["layout"]
        layout = {**layout, "annotations": [*layout.get("annotations", []), label]}
        return replace(self, spec={**self.spec, "layout": layout})


def plain(text: str) -> str:
    """plotly reads tags and templates in its labels, and users' text must stay text."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def axis(title: str, **more: Any) -> Spec:
    return {"title": {"text": title}, **more}


def unit_axis(title: str) -> Spec:
    return axis(title, range=[-0.02, 1.02], dtick=0.2, hoverformat=".3f")


def name_axis(names: Sequence[str], **more: Any) -> Spec:
    """Names at 0, 1, 2..., so that a class called "10" is not read as a number."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(name) for name in names]}
    look = {"showgrid": False, "ticks": "", "ticklabelstandoff": 6, "ticklabeloverflow": "allow"}
    return ticks | look | more


def line(name: str, colour: str, points: Mapping[str, Any], **style: Any) -> Spec:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": plain(name),
        "x": points["x"],
        "y": points["y"],
        "line": {"color": colour, "width": 2, **style},
    }


def guide(x: Sequence[float], y: Sequence[float]) -> Spec:
    dotted = line("", NEUTRAL, {"x": x, "y": y}, width=1, dash="dot")
    return dotted | {"showlegend": False, "hoverinfo": "skip"}


def bars(name: str, colour: str, y: Sequence[float], **more: Any) -> Spec:
    return {"type": "bar", "name": plain(name), "y": y, "marker": {"color": colour}, **more}


def dots(
    name: str,
    colour: str,
    points: Sequence[tuple[float, float | None, Sequence[float] | None]],
    symbol: str = "circle",
) -> Spec:
    """A forest plot's (row, value, interval) points."""
    known = [(row, x, ends or (x, x)) for row, x, ends in points if x is not None]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": plain(name),
        "x": [x for _, x, _ in known],
        "y": [row for row, _, _ in known],
        "marker": {"color": colour, "size": 9, "symbol": symbol},
        "hoverinfo": "x+name",
        "error_x": {
            "array": [max(high - x, 0) for _, x, (_, high) in known],
            "arrayminus": [max(x - low, 0) for _, x, (low, _) in known],
            "color": colour,
            "thickness": 1.5,
            "width": 0,
        },
    }


def chart(data: Sequence[Spec], x: Spec, y: Spec, height: int = 340, **more: Any) -> Spec:
    """The height grows with the legend, which lies below."""
    named = sum(trace.get("showlegend", True) for trace in data) * more.get("showlegend", True)
    height += 10 * named if named > 4 else 0
    return {"data": list(data), "layout": {"xaxis": x, "yaxis": y, "height": height, **more}}


def square(data: Sequence[Spec], x: str, y: str) -> Spec:
    """Both axes from 0 to 1, and equally long."""
    equal = {"scaleanchor": "x", "constrain": "domain", "constraintoward": "top"}
    return chart(data, unit_axis(x) | {"constrain": "domain"}, unit_axis(y) | equal, height=380)


def forest(names: Sequence[str], data: Sequence[Spec], x: Spec, row: int = 30, **more: Any) -> Spec:
    rows = name_axis(names, range=[len(names) - 0.5, -0.5])
    several = sum(trace.get("showlegend", True) for trace in data) > 1
    return chart(data, x, rows, 90 + 30 * several + row * len(names), showlegend=several, **more)
