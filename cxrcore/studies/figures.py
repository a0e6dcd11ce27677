"""The figures of a report. They read the stored report alone, never the predictions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

from cxrcore.colours import BLUE, GREEN, ORANGE, PALETTE, PINK, VERMILION, class_colours
from cxrcore.studies.charts import (
    NEUTRAL,
    Figure,
    Spec,
    axis,
    bars,
    chart,
    dots,
    forest,
    guide,
    line,
    name_axis,
    square,
    unit_axis,
)
from cxrcore.studies.wording import OVERALL, split_by_image

Report = Mapping[str, Any]
Named = Iterator[tuple[str, Figure]]

_FEWEST_IN_BIN = 5  # a frequency from fewer images is noise
_DRAWN_BY = {"model": ("Model", BLUE), "baseline": ("Typical box", NEUTRAL)}


def figures(report: Report) -> dict[str, Figure]:
    """Those that apply to a report, to metrics alone, or to `{"audit": audit}`."""
    found = dict(_audit(report)) if report.get("audit") else {}
    if report.get("classes"):
        for make in (_confusion, _curves, _subgroups, _boxes):
            found.update(make(report))
    if split_by_image(report):
        return {key: figure.split_by_image() for key, figure in found.items()}
    return found


def _audit(report: Report) -> Named:
    classes = report["audit"]["classes"]
    styles = {
        "source": ("Source", PINK, "square"),
        "file": ("File properties", ORANGE, "diamond"),
        "rim": ("Outer rim", GREEN, "triangle-up"),
    }
    series = {
        style: [(own[probe], own["intervals"].get(probe)) for own in classes.values()]
        for probe, style in styles.items()
        if any(own[probe] is not None for own in classes.values())
    }
    if report.get("classes"):
        scored, intervals = report["classes"], report["intervals"]["classes"]
        series["The model", BLUE, "circle"] = [
            (scored[name]["auc"], intervals[name]["auc"]) if name in scored else (None, None)
            for name in classes
        ]
    data = [guide([at, at], [-0.5, len(classes)]) for at in (0.5, report["audit"]["shortcut_auc"])]
    bands = [
        {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": row - 0.5, "y1": row + 0.5}
        | {"fillcolor": NEUTRAL, "opacity": 0.1, "line": {"width": 0}, "layer": "below"}
        for row in range(1, len(classes), 2)
    ]
    for at, ((name, colour, symbol), points) in enumerate(series.items()):
        shift = 0.18 * (at - (len(series) - 1) / 2)
        rows = [(row + shift, value, ends) for row, (value, ends) in enumerate(points)]
        data.append(dots(name, colour, rows, symbol))
    yield (
        "audit",
        Figure(
            "What gives a class away",
            "Dotted lines mark chance and the bar for a shortcut.",
            forest(
                [*classes], data, axis("AUC against the rest", hoverformat=".3f"), 56, shapes=bands
            ),
        ),
    )


def _confusion(report: Report) -> Named:
    """For download. Shapes stay sharp in an SVG, where a heat map would be a bitmap."""
    labels, counts = report["confusion"]["labels"], report["confusion"]["counts"]
    shapes, numbers = [], []
    for y, row in enumerate(counts):
        for x, count in enumerate(row):
            share = count / max(sum(row), 1)
            corners = {"x0": x - 0.48, "x1": x + 0.48, "y0": y - 0.48, "y1": y + 0.48}
            fill = f"rgba(24,95,165,{0.05 + 0.95 * share:.2f})"
            shapes.append({"type": "rect", **corners, "fillcolor": fill, "line": {"width": 0}})
            font = {"color": "white" if share > 0.6 else "black"}
            numbers.append({"x": x, "y": y, "text": f"{count:,}", "showarrow": False, "font": font})
    ends = [-0.5, len(labels) - 0.5]
    spec = chart(
        [],
        name_axis(labels, **axis("Predicted"), range=ends, showline=False, autotickangles=[0, -45]),
        name_axis(labels, **axis("Truth"), range=ends[::-1], showline=False),
        height=220 + 44 * len(labels),
        width=300 + 52 * len(labels),
        shapes=shapes,
        annotations=numbers,
    )
    yield "confusion", Figure("Confusion matrix", "", spec)


def _curves(report: Report) -> Named:
    if not (curves := report.get("curves", {}).get("classes")):
        return
    colours = class_colours(report["classes"])

    def lines(kind: str, measure: str, **style: Any) -> list[Spec]:
        def title(name: str) -> str:
            return f"{name} ({report['classes'][name][measure]:.3f})"

        return [
            line(title(name), colours[name], own[kind], **style) for name, own in curves.items()
        ]

    diagonal = guide([0, 1], [0, 1])
    roc = square([diagonal, *lines("roc", "auc")], "1 − specificity", "Sensitivity")
    yield "roc", Figure("ROC", "Each class against the rest, with its AUC.", roc)
    precision = square(
        lines("precision_recall", "average_precision", shape="vh"),
        "Recall (sensitivity)",
        "Precision (PPV)",
    )
    caption = "Each class against the rest, with its average precision."
    yield "precision_recall", Figure("Precision and recall", caption, precision)

    marked = []
    for name, own in curves.items():
        kept = [count >= _FEWEST_IN_BIN for count in own["calibration"]["images"]]
        points = {key: list(compress(values, kept)) for key, values in own["calibration"].items()}
        trace, images = line(name, colours[name], points, width=1), points["images"]
        sizes = [round(4 + 10 * (count / sum(images)) ** 0.5, 1) for count in images]
        marker = {"size": sizes, "opacity": 1, "line": {"width": 0}}
        text = [f"{count:,} images" for count in images]
        marked.append(trace | {"mode": "lines+markers", "marker": marker, "text": text})
    calibration = square([diagonal, *marked], "Stated probability", "Observed frequency")
    caption = f"Honest probabilities lie on the diagonal. A dot is {_FEWEST_IN_BIN} images or more."
    if (error := report["calibration_error"]) is not None:
        caption += f" Expected calibration error: {error:.3f}."
    yield "calibration", Figure("Calibration", caption, calibration)

    data = []
    for at, (name, own) in enumerate(curves.items()):
        counts = own["thresholds"]
        sensitivity = [round(tp / counts["positives"], 4) for tp in counts["tp"]]
        specificity = [round(1 - fp / counts["negatives"], 4) for fp in counts["fp"]]
        x = [step / 100 for step in range(101)]
        pair = [
            line(f"Sensitivity for {name}", colours[name], {"x": x, "y": sensitivity}),
            line("Specificity", NEUTRAL, {"x": x, "y": specificity}, dash="dash"),
        ]
        data += [trace | {"visible": at == 0} for trace in pair]
    # One pair of lines shows at a time, so the legend needs no more height.
    spec = chart([], unit_axis("Threshold"), unit_axis("Sensitivity and specificity"), height=300)
    caption = "These are test images: explore here, but set a model's threshold on validation data."
    yield "threshold", Figure("Threshold", caption, spec | {"data": data})


def _subgroups(report: Report) -> Named:
    groups = {
        f"{field.capitalize()}: {own['group']} ({own['images']:,})": own
        for field, found in report["subgroups"].items()
        for own in found
    }
    if groups:
        points = [
            (row, own["accuracy"], own["interval"]) for row, own in enumerate(groups.values())
        ]
        data = [guide([report["accuracy"]] * 2, [-0.5, len(groups)]), dots(OVERALL, BLUE, points)]
        yield (
            "subgroups",
            Figure(
                "Overall accuracy in each group",
                "The dotted line is all images. Groups differ in their mix of classes, which "
                "alone can move this figure.",
                forest([*groups], data, axis(OVERALL, tickformat=".0%", hoverformat=".1%")),
            ),
        )


def _boxes(report: Report) -> Named:
    if not (curves := report.get("curves", {}).get("boxes")):
        return
    model = report["detection"]
    boxes = {"model": model, "baseline": model["baseline"]}
    hits = [
        dots(
            *_DRAWN_BY[who],
            [
                (row, own["hit_rate"]["0.3"], None)
                for row, own in enumerate(boxes[who]["classes"].values())
            ],
            "circle" if who == "model" else "diamond-open",
        )
        for who in curves["froc"]
    ]
    spec = forest([*model["classes"]], hits, unit_axis("Hit rate at IoU 0.3"))
    spec["layout"]["height"] = max(spec["layout"]["height"], 340)
    yield "hit_rates", Figure("Hit rate by class", "Of the top box for the true class.", spec)

    rates = [0.05, 0.2, 0.5, 1, 2, 4, 8]
    froc = chart(
        [line(*_DRAWN_BY[who], points, shape="hv") for who, points in curves["froc"].items()],
        axis("False boxes an image", type="log", tickvals=rates, ticktext=[*map(str, rates)]),
        unit_axis("Share of lesions found"),
    )
    yield "froc", Figure("FROC", "A lesion is found by a box of its class at IoU 0.3.", froc)

    middles = [(step + 0.5) / 20 for step in range(20)]
    overlap = chart(
        [bars(*_DRAWN_BY[who], counts, x=middles) for who, counts in curves["iou"].items()],
        unit_axis("IoU with the nearest true box"),
        axis("Top boxes"),
    )
    yield "iou", Figure("Overlap", "Of the top box for each true class.", overlap)
    confidence = chart(
        [
            bars("IoU of 0.45 or more", BLUE, curves["confidence"]["on"], x=middles),
            bars("Less", VERMILION, curves["confidence"]["off"], x=middles),
        ],
        unit_axis("Confidence"),
        axis("Images"),
        barmode="stack",
    )
    yield (
        "confidence",
        Figure("Confidence", "Of the top box on each image with a lesion.", confidence),
    )


def loss_curves(histories: Mapping[str, Sequence[Mapping[str, float]]]) -> Figure:
    """From each fold's name to the figures of its epochs."""
    data = []
    for at, (name, epochs) in enumerate(histories.items()):
        for key, dash in (("validation_loss", "solid"), ("train_loss", "dot")):
            points = {"x": [e["epoch"] for e in epochs], "y": [e.get(key) for e in epochs]}
            trace = line(name, PALETTE[at % len(PALETTE)], points, dash=dash)
            trace |= {"legendgroup": str(at), "showlegend": dash == "solid"}
            data.append(trace | ({"mode": "lines+markers"} if len(epochs) < 10 else {}))
    few = max(map(len, histories.values()), default=0) < 10
    epoch = axis("Epoch", dtick=1) if few else axis("Epoch")
    spec = chart(data, epoch, axis("Loss", rangemode="tozero"), height=300, showlegend=True)
    return Figure("Loss", "Solid lines are validation, dotted lines training.", spec)
