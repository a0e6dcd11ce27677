"""The papers' models on public data, five folds each. The `paper` presets need a GPU."""

from typing import Any

from benchmarks.defaults import headline
from benchmarks.harness import device_option, show
from benchmarks.studies import Case

DARK, NINE = ("darkcovidnet.csv",), ("nih", "covid-lesions")
CLASSIFIERS = ("darkcovidnet-modified", "darkcovidnet", "cnn10")
FOLDS_ONLY = "final=false"

DEFAULTS = [
    *(Case(f"{model}-default", DARK, model, (FOLDS_ONLY,)) for model in (*CLASSIFIERS, "yolov3")),
    *(Case(f"{model}-nine", NINE, model, (FOLDS_ONLY,)) for model in ("yolov1", "timm-detector")),
]
AS_PUBLISHED = [
    Case(f"{model}-paper-by-{split}", DARK, model, (FOLDS_ONLY, f"split={split}"), "paper")
    for model in CLASSIFIERS
    for split in ("image", "patient")
]


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    table = []
    for case in DEFAULTS + AS_PUBLISHED * (device == "cuda"):
        report, _ = case.run(device)
        flagged = [name for name, found in report["audit"]["classes"].items() if found["shortcut"]]
        table.append(
            {"study": case.name, "result": headline(report), "shortcuts": ", ".join(flagged)}
        )
    return table


if __name__ == "__main__":
    show("The papers' models", rows(device_option(__doc__)))
