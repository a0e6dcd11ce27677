"""The default models: five folds and the final model, timed as one command from a cold cache."""

from typing import Any

from benchmarks.harness import device_option, show
from benchmarks.studies import Case

BY_IMAGE = Case("darkcovidnet-by-image", ("darkcovidnet",), "timm-classifier", ("split=image",))
BY_PATIENT = Case("darkcovidnet-by-patient", ("darkcovidnet.csv",), "timm-classifier")
UNAUGMENTED = Case(
    "darkcovidnet-unaugmented", ("darkcovidnet.csv",), "timm-classifier", ("augmentation=none",)
)
KERMANY = Case("kermany", ("kermany",), "timm-classifier")
NIH = Case("nih", ("nih",), "timm-detector")

TARGETS = {
    BY_IMAGE: ("89%", 10),
    BY_PATIENT: ("88%", 10),
    KERMANY: ("84%", 20),
    NIH: ("0.72 / 0.55 / 0.35", 20),
}


def headline(report: dict[str, Any]) -> str:
    """Overall accuracy, or hit rates where there are lesions to find."""
    if not report["detection"]:
        return f"{report['accuracy']:.1%}"
    return " / ".join(f"{rate:.2f}" for rate in report["detection"]["hit_rate"].values())


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    table = []
    for case, (target, limit) in TARGETS.items():
        report, seconds = case.run(device)
        table.append(
            {
                "model": case.model,
                "data": case.name,
                "result": headline(report),
                "target": target,
                "minutes": seconds / 60 if seconds else "interrupted",
                "limit": limit,
            }
        )
    return table


if __name__ == "__main__":
    show("Default models", rows(device_option(__doc__)))
