"""Runs every study on the results page, then rewrites the page's tables.

Missing public sets are downloaded into CXR_DATA, and the `paper` presets are left to a GPU.
Run again, it goes on from where it stopped.
"""

import re
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from operator import getitem
from pathlib import Path
from typing import Any

from benchmarks import robustness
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
Device = str | None  # where to run what is missing, if anywhere


def _run(case: Case, device: Device) -> Path | None:
    if case.finished() or not device or (case.preset, device) == ("paper", "cpu"):
        return case.finished()
    return case.run(device)


def task_rows(task: Task, device: Device) -> Iterator[Row]:
    """One for each model and preset, with its splits side by side."""
    for (model, preset), cases in groupby(task.cases, lambda case: (case.model, case.preset)):
        runs = {case.split: run for case in cases if (run := _run(case, device))}
        if not runs:
            continue
        claims = {claim.measure: percent(claim.value) for claim in get_plugin(model).claims}
        yield {
            "Model": f"`{model}`",
            "Preset": f"`{preset}`",
            "Claim": claims.get(task.name, ""),
            **{f"By {split}": _figure(task, run) for split, run in runs.items()},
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
        "Hardware": "; ".join(
            dict.fromkeys(re.sub(r"NVIDIA |(,| \d+GB).*", "", d) for d in devices)
        ),
    }


def box_rows(device: Device) -> Iterator[Row]:
    for data, cases in {"NIH": [NIH], "NIH and COVID-19": [NINE, YOLOV1]}.items():
        runs = {f"`{case.model}`": _run(case, device) for case in cases}
        found = {model: read_report(run)["detection"] for model, run in runs.items() if run}
        if found:
            found["The typical box"] = next(iter(found.values()))["baseline"]
        for model, own in found.items():
            hits = {f"IoU {least}": percent(rate) for least, rate in own["hit_rate"].items()}
            yield {"Data": data, "Model": model, **hits, "Paper A's rule": percent(own["paper_a"])}


def robustness_rows(device: Device) -> Iterator[Row]:
    cases = {
        ("DarkCovidNet", "`default`"): DARKCOVIDNET,
        ("DarkCovidNet", "`augmentation=none`"): UNAUGMENTED,
        ("Kermany", "`default`"): KERMANY,
        ("NIH, at IoU 0.1 / 0.3 / 0.5", "`default`"): NIH,
    }
    for (data, training), case in cases.items():
        if not (scores := robustness.scores(case, device)):
            continue
        (_, plain), *changed = scores.items()
        row = {"Data": data, "Training": training, "Unchanged": percent(*plain)}
        for change, values in changed:
            points = (f"{100 * (new - old):+.1f}" for new, old in zip(values, plain, strict=True))
            row[change] = " / ".join(points).replace("-", "−")
        yield row


def updated(table: str, rows: Iterable[Row]) -> str:
    """A row is known by its first two cells. One with no run here, such as a GPU's, stays."""
    head, rule, *body = table.splitlines(keepends=True)
    columns, *old = ([cell.strip() for cell in line.split("|")[1:-1]] for line in (head, *body))
    known: dict[tuple[str, str], Row] = {}
    for row in (*(dict(zip(columns, cells, strict=True)) for cells in old), *rows):
        known.setdefault((row[columns[0]], row[columns[1]]), {}).update(row)
    lines = (" | ".join(row.get(column, "") for column in columns) for row in known.values())
    return head + rule + "".join(f"| {line} |\n" for line in lines)


def main(device: Device) -> None:
    tables = {
        f"{paper}: {task.name}": task_rows(task, device)
        for paper, tasks in PAPERS.items()
        for task in tasks
    }
    tables |= {"Boxes": box_rows(device), "Changes": robustness_rows(device)}
    for name, pending in tables.items():
        rows, page = list(pending), PAGE.read_text(encoding="utf-8")
        old = re.search(rf"<!-- {re.escape(name)} -->\n((?:\|.*\n)+)", page)
        assert old, f"{PAGE} has no table for {name}"
        table = updated(old[1], rows)
        print(name, table, sep="\n\n")
        PAGE.write_text(page[: old.start(1)] + table + page[old.end(1) :], encoding="utf-8")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--finished", action="store_true", help="Start no study.")
    options = parser.parse_args()
    main(None if options.finished else options.device)
