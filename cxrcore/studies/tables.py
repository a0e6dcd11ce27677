"""The tables of a report: the same for the page, the terminal and the downloads."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from cxrcore.studies.sheet import Cell, Entry, Table
from cxrcore.studies.wording import MEASURE_NAMES, OVERALL, PROBE_NAMES, split_by_image

Report = Mapping[str, Any]
Named = Iterator[tuple[str, Table]]

_INTERVALS = "Ranges are 95% intervals from a bootstrap over patients."
_FOLD_MEASURES = ("sensitivity", "specificity", "precision", "f1", "auc")


def tables(report: Report) -> dict[str, Table]:
    """Those that apply to a report, to metrics alone, or to `{"audit": audit}`."""
    found = dict(_audit(report)) if report.get("audit") else {}
    if report.get("classes"):
        for make in (_classes, _confusion, _folds, _subgroups, _boxes):
            found.update(make(report))
        if claims := claims_table(report):
            found["claims"] = claims
    if split_by_image(report):
        found = {k: replace(table, by_image=k != "audit") for k, table in found.items()}
    if external := report.get("external"):
        for key, table in tables(external).items():
            if not key.startswith("by_"):
                found[f"external_{key}"] = replace(
                    table, title=f"External set: {table.title.lower()}"
                )
    return found


def headline(report: Report) -> dict[str, Cell]:
    """The few figures that matter, under the keys of `HEADLINE_NAMES`."""
    intervals = report["intervals"]
    cells = {"accuracy": Cell(report["accuracy"], interval=intervals["accuracy"])}
    for key in ("sensitivity", "f1", "auc"):
        if report["macro"][key] is not None:
            cells[key] = Cell(report["macro"][key], key, intervals["macro"][key])
    if boxes := report["detection"]:
        cells["hit_rate"] = _hit_rate(boxes, "0.3")
        if boxes["baseline"]:
            cells["baseline"] = _hit_rate(boxes["baseline"], "0.3")
    return cells


def _hit_rate(boxes: Report, iou: str) -> Cell:
    return Cell(boxes["hit_rate"][iou], interval=boxes["intervals"]["hit_rate"][iou])


def _measures(report: Report) -> list[str]:
    ranked = report["macro"]["auc"] is not None
    return [key for key in MEASURE_NAMES if ranked or key not in ("auc", "average_precision")]


def _audit(report: Report) -> Named:
    audit, scored = report["audit"], report.get("classes")
    rows = []
    for name, own in audit["classes"].items():
        row: list[Entry] = [name, own["images"]]
        row += [
            "no clue"
            if own[probe] is None
            else Cell(own[probe], "auc", own["intervals"][probe], flagged=probe in own["probes"])
            for probe in PROBE_NAMES
        ]
        if scored:
            interval = report["intervals"]["classes"].get(name, {}).get("auc")
            row.append(Cell(scored.get(name, {}).get("auc"), "auc", interval))
        clear = "none found" if own["bar"] else "not known"
        rows.append([*row, "yes" if own["shortcut"] else clear])
    model = ["The model" + " (split by image)" * split_by_image(report)] if scored else []
    alike = any("no clue" in row for row in rows)
    yield (
        "audit",
        Table(
            "AUC without the lungs",
            "How well each class is told from the rest, on unseen patients; 0.5 is chance. "
            f"A shortcut is an AUC of {audit['shortcut_auc']:.2f} or more that chance cannot "
            "explain." + " “No clue” means that every image is alike in that respect." * alike,
            ["Class", "Images", "Source", "File properties", "Outer rim", *model, "Shortcut"],
            rows,
        ),
    )


def _classes(report: Report) -> Named:
    keys, intervals = _measures(report), report["intervals"]

    def cells(values: Report, intervals: Report) -> list[Entry]:
        return [Cell(values[key], key, intervals[key]) for key in keys]

    yield (
        "classes",
        Table(
            "Each class against the rest",
            f"All predictions pooled. {_INTERVALS} A value that every resample shares has none. "
            "Macro is the mean of the classes; weighted counts each by its images. ± is 1.96 SD "
            "over the root of the number of classes.",
            ["Class", "Images", *(MEASURE_NAMES[key] for key in keys)],
            [
                [name, own["support"], *cells(own, intervals["classes"][name])]
                for name, own in report["classes"].items()
            ],
            [
                ["Macro", "", *cells(report["macro"], intervals["macro"])],
                ["Weighted", "", *cells(report["weighted"], intervals["weighted"])],
                [
                    "Across classes",
                    "",
                    *(Cell.spread(report["across_classes"][k], k) for k in keys),
                ],
            ],
        ),
    )


def _confusion(report: Report) -> Named:
    labels, counts = report["confusion"]["labels"], report["confusion"]["counts"]
    yield (
        "confusion",
        Table(
            "Confusion matrix",
            "Rows are the truth and columns the prediction.",
            ["Truth", *labels],
            [[label, *row] for label, row in zip(labels, counts, strict=True)],
        ),
    )


def _folds(report: Report) -> Named:
    if not (folds := report["folds"]):
        return
    across, keys = report["across_folds"], _measures(report)
    shown = [key for key in keys if key in _FOLD_MEASURES]
    rule = "± is a 95% interval: 1.96 SD over the root of the number of folds."
    yield (
        "folds",
        Table(
            "Fold by fold",
            f"Each column after the overall accuracy is a mean of classes. {rule}",
            ["Fold", "Images", OVERALL, *(MEASURE_NAMES[key] for key in shown)],
            [
                [f"Fold {f['fold']}", f["images"], Cell(f["accuracy"])]
                + [Cell(f["macro"][key], key) for key in shown]
                for f in folds
            ],
            [
                [
                    "Mean",
                    "",
                    Cell.spread(across["accuracy"]),
                    *(Cell.spread(across["macro"][key], key) for key in shown),
                ]
            ],
        ),
    )
    rows: list[list[Entry]] = []
    for name, spread in across["classes"].items():
        for fold in folds:
            own = fold["classes"][name]
            rows.append([name, f"Fold {fold['fold']}", own["support"]])
            rows[-1] += [Cell(own[key], key) for key in keys]
        rows.append([name, "Mean", "", *(Cell.spread(spread[key], key) for key in keys)])
    columns = ["Class", "Fold", "Images", *(MEASURE_NAMES[key] for key in keys)]
    yield "class_folds", Table("Each class, fold by fold", rule, columns, rows, headings=2)


def _subgroups(report: Report) -> Named:
    for field, groups in report["subgroups"].items():
        classes = [name for name, own in report["classes"].items() if own["support"]]
        yield (
            f"by_{field}",
            Table(
                f"By {field}",
                f"Under each class is its sensitivity in that group. {_INTERVALS}",
                [field.capitalize(), "Images", OVERALL, *classes],
                [
                    [own["group"], own["images"], Cell(own["accuracy"], interval=own["interval"])]
                    + [Cell(own["sensitivity"][name]) for name in classes]
                    for own in groups
                ],
            ),
        )


def _boxes(report: Report) -> Named:
    if not (model := report["detection"]):
        return
    drawn = {"Model": model} | ({"Typical box": model["baseline"]} if model["baseline"] else {})

    def summary(own: Report) -> dict[str, Cell]:
        return {
            **{f"Hit rate at IoU {iou}": _hit_rate(own, iou) for iou in own["hit_rate"]},
            "Top box true (IoU 0.45, confidence 0.10)": Cell(
                own["paper_a"], interval=own["intervals"]["paper_a"]
            ),
            "The same, and of the right class": Cell(own["paper_a_right_class"]),
            **{f"mAP at IoU {iou}": Cell(value) for iou, value in own["map"].items()},
            **{
                f"Lesions found at {rate} false boxes an image": Cell(own["froc"][rate])
                for rate in ("0.5", "2")
            },
        }

    summaries = [summary(own) for own in drawn.values()]
    yield (
        "boxes",
        Table(
            "Boxes, beside the typical box",
            "The typical box ignores the image and draws each class where it usually is. A hit "
            f"rate is that of the top box for the true class, as a mean of classes. {_INTERVALS}",
            ["Measure", *drawn],
            [[name, *(own[name] for own in summaries)] for name in summaries[0]],
        ),
    )
    yield (
        "class_boxes",
        Table(
            "Boxes of each class",
            "A top box is true at IoU 0.45 and confidence 0.10, whatever its class.",
            ["Class", "Drawn by", "Lesions"]
            + [f"Hit rate at IoU {iou}" for iou in model["hit_rate"]]
            + ["Top box true"]
            + [f"AP at IoU {iou}" for iou in model["map"]],
            [
                [name, who, own["lesions"]]
                + [
                    Cell(v)
                    for v in (*own["hit_rate"].values(), own["paper_a"], *own["ap"].values())
                ]
                for name in model["classes"]
                for who, own in ((who, boxes["classes"][name]) for who, boxes in drawn.items())
            ],
            headings=2,
        ),
    )


def claims_table(report: Report) -> Table | None:
    if not (claims := report.get("study", {}).get("claims")):
        return None
    intervals, count = report["intervals"], len(report["classes"])
    ours = {
        f"{OVERALL}, {count} classes": Cell(report["accuracy"], interval=intervals["accuracy"]),
        f"Mean one-against-rest accuracy, {count} classes": Cell(
            report["macro"]["accuracy"], interval=intervals["macro"]["accuracy"]
        ),
    }
    if boxes := report["detection"]:
        ours["Top box true at IoU 0.45 and confidence 0.10"] = Cell(
            boxes["paper_a"], interval=boxes["intervals"]["paper_a"]
        )
        if boxes["baseline"]:
            ours["The same, for the typical box"] = Cell(boxes["baseline"]["paper_a"])
    return Table(
        "Beside the paper",
        f"Claims are from: {report['study']['paper']}. Its data and split may differ, "
        "so compare like measures only, and loosely.",
        ["From", "Measure", "Value"],
        [["The paper", claim["measure"], Cell(claim["value"])] for claim in claims],
        [["Measured here", name, cell] for name, cell in ours.items()],
        headings=2,
    )
