"""Whole studies through `cxr train`, kept under runs/ so that a second call takes them up."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import data_folder

RUNS = Path("runs")


@dataclass(frozen=True)
class Case:
    name: str
    data: tuple[str, ...]  # under CXR_DATA
    model: str
    settings: tuple[str, ...] = ()
    preset: str = "default"

    def folder(self, device: str) -> Path:
        return RUNS / device / self.name

    def run(self, device: str) -> tuple[dict[str, Any], float | None]:
        """The report, and the command's seconds from a cold cache unless it was interrupted."""
        out = self.folder(device)
        timing = out / "seconds.json"
        if not (out / "report.json").exists():
            fresh, started = not out.exists(), time.perf_counter()
            command = [sys.executable, "-m", "cxrcore", "train", "--out", str(out)]
            command += [str(data_folder() / name) for name in self.data]
            command += ["--model", self.model, "--preset", self.preset]
            command += [f"--set={setting}" for setting in (*self.settings, f"device={device}")]
            with TemporaryDirectory() as cache:
                environment = os.environ | {"CXR_CACHE": cache}
                subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
            timing.write_text(json.dumps(time.perf_counter() - started if fresh else None))
        seconds = json.loads(timing.read_text()) if timing.exists() else None
        return json.loads((out / "report.json").read_bytes()), seconds
