"""Whole studies through `cxr train`, kept under runs/ so that a second call takes them up."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.harness import data_folder
from cxrcore.datasets.download import download

RUNS = Path("runs")
REPORT = "report.json"


def public_data(name: str) -> Path:
    """A set under CXR_DATA, downloaded if it is missing. A table of the same name stands for it."""
    folder = data_folder() / name
    if not folder.exists():
        download({"nih": "nih-boxes"}.get(name, name), folder)
    table = folder.with_suffix(".csv")
    return table if table.exists() else folder


@dataclass(frozen=True)
class Case:
    task: str  # names the data and its classes
    data: tuple[str, ...]
    model: str = "timm-classifier"
    preset: str = "default"
    split: str = "patient"
    settings: tuple[str, ...] = ()

    def but(self, *settings: str, **changes: Any) -> "Case":
        return replace(self, settings=(*self.settings, *settings), **changes)

    @property
    def name(self) -> str:
        return f"{self.task}-{self.model}-{self.preset}-by-{self.split}"

    def folder(self, device: str) -> Path:
        return RUNS / device / self.name

    def finished(self) -> Path | None:
        """Its folder, whichever device it ran on."""
        return min((report.parent for report in RUNS.glob(f"*/{self.name}/{REPORT}")), default=None)

    def run(self, device: str) -> Path:
        out = self.folder(device)
        if not (out / REPORT).exists():
            command = [sys.executable, "-m", "cxrcore", "train", "--out", str(out)]
            command += [str(public_data(name)) for name in self.data]
            command += ["--model", self.model, "--preset", self.preset]
            settings = (*self.settings, f"split={self.split}", f"device={device}")
            command += [f"--set={setting}" for setting in settings]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return out


DARKCOVIDNET = Case("darkcovidnet", ("darkcovidnet",))
KERMANY = Case("kermany", ("kermany",))
NIH = Case("nih", ("nih",), "timm-detector")


def read_report(run: Path) -> dict[str, Any]:
    return json.loads((run / REPORT).read_bytes())


def headline(metrics: dict[str, Any]) -> list[float]:
    """Overall accuracy, or hit rates where there are lesions to find."""
    boxes = metrics["detection"]
    return list(boxes["hit_rate"].values()) if boxes else [metrics["accuracy"]]


def percent(*shares: float) -> str:
    return " / ".join(f"{share:.1%}" for share in shares)
