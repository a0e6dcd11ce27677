"""How long the commands that should be instant take."""

from functools import partial
from typing import Any

from benchmarks.harness import best_of, show
from benchmarks.processes import cxr


def rows() -> list[dict[str, Any]]:
    return [
        {"job": f"cxr {word}", "seconds": best_of(partial(cxr, word)), "target": "0.5 s"}
        for word in ("--help", "models")
    ]


if __name__ == "__main__":
    show("Start-up", rows())
