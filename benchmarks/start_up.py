"""How long the commands that should be instant take."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import best_of, show


def rows() -> list[dict[str, Any]]:
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    cxr = Path(sys.executable).with_name("cxr")
    return [
        {"job": f"cxr {word}", "seconds": best_of(partial(run, [cxr, word])), "target": "0.5 s"}
        for word in ("--help", "models")
    ]


if __name__ == "__main__":
    show("Start-up", rows())
