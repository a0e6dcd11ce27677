"""Runs every study on the results page, then rewrites the page's tables.

Missing public sets are downloaded into CXR_DATA. Run again, it goes on from where it stopped.
"""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import getitem
from pathlib import Path
from typing import Any

from benchmarks import robustness
from benchmarks.harness import device_option
from benchmarks.papers import NINE, PAPERS, YOLOV1, Task
from benchmarks.studies import DARKCOVIDNET, KERMANY, NIH, Case, percent, read_report
from cxrcore.inference.bundle import read_card
from cxrcore.metrics import score
from cxrcore.metrics.predictions import read_predictions
from cxrcore.registry import get_plugin
from cxrcore.studies.run import PREDICTIONS

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
UNAUGMENTED = DARKCOVIDNET.but("augmentation=none", "final=false", task="unaugmented")

Row = dict[str, str]


def task_rows(task: Task, device: str) -> Iterator[Row]:
    """One for each model and preset, with its splits side by side."""
    for (model, preset), cases in groupby(task.cases, lambda case: (case.model, case.preset)):
        runs = {case.split: case.finished() or case.run(device) for case in cases}
        claims = {claim.measure: percent(claim.value) for claim in get_plugin(model).claims}
        figures = {split: _figure(task, run) for split, run in runs.items()}
        yield {
            "Model": f"`{model}`",
            "Preset": f"`{preset}`",
            "Claim": claims.get(task.name, ""),
            "By image": figures.get("image", ""),
            "By patient": figures.get("patient", ""),
            **_conditions(*runs.values()),
        }


def _figure(task: Task, run: Path) -> str:
    metrics = read_report(run)
    if task.merge:
        answers = read_predictions(run / PREDICTIONS)[["image", "patient", "truth", "predicted"]]
        metrics = score(answers.replace({"truth": task.merge, "predicted": task.merge}))
    path = task.measure
    if path[0] == "detection":
        metrics, path = metrics["detection"], path[1:]
    value: Any
    value, (low, high) = (reduce(getitem, path, part) for part in (metrics, metrics["intervals"]))
    return f"{value:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def _conditions(*runs: Path) -> Row:
    report = read_report(runs[-1])
    flagged = [name for name, found in report["audit"]["classes"].items() if found["shortcut"]]
    devices = (read_card(run / "fold-1").training["device"] for run in runs)
    return {
        "Folds": str(report["study"]["recipe"]["folds"]),
        "Shortcut in": ", ".join(flagged) or "None",
        "Hardware": "; ".join(dict.fromkeys(re.sub(r"NVIDIA | \d+GB.*", "", d) for d in devices)),
    }


def box_rows(device: str) -> Iterator[Row]:
    for data, cases in {"NIH": [NIH], "NIH and COVID-19": [NINE, YOLOV1]}.items():
        found = {}
        for case in cases:
            boxes = read_report(case.finished() or case.run(device))["detection"]
            found[f"`{case.model}`"] = boxes
        for model, own in (found | {"The typical box": boxes["baseline"]}).items():
            hits = {f"IoU {least}": percent(rate) for least, rate in own["hit_rate"].items()}
            yield {"Data": data, "Model": model, **hits, "Paper A's rule": percent(own["paper_a"])}


def robustness_rows(device: str) -> Iterator[Row]:
    cases: dict[str, Case] = {
        "DarkCovidNet": DARKCOVIDNET,
        "The same, `augmentation=none`": UNAUGMENTED,
        "Kermany": KERMANY,
        "NIH, at IoU 0.1 / 0.3 / 0.5": NIH,
    }
    for name, case in cases.items():
        (_, plain), *changed = robustness.scores(case, device).items()
        row = {"Data": name, "Unchanged": percent(*plain)}
        for change, values in changed:
            points = (f"{100 * (new - old):+.1f}" for new, old in zip(values, plain, strict=True))
            row[change] = " / ".join(points).replace("-", "−")
        yield row


def markdown(rows: list[Row]) -> str:
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    heading, *body = (f"| {' | '.join(cells)} |\n" for cells in lines)
    return "".join([heading, "|---" * len(rows[0]) + "|\n", *body])


def main(device: str) -> None:
    tables = {
        f"{paper}: {task.name}": task_rows(task, device)
        for paper, tasks in PAPERS.items()
        for task in tasks
    }
    for name, rows in (
        tables | {"Boxes": box_rows(device), "Changes": robustness_rows(device)}
    ).items():
        table, page = markdown(list(rows)), PAGE.read_text(encoding="utf-8")
        print(name, table, sep="\n\n")
        old = re.search(rf"<!-- {re.escape(name)} -->\n((?:\|.*\n)*)", page)
        assert old, f"{PAGE} has no place for {name}"
        PAGE.write_text(page[: old.start(1)] + table + page[old.end(1) :], encoding="utf-8")


if __name__ == "__main__":
    main(device_option(__doc__))
