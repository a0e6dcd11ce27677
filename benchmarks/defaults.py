"""The default models: five folds and the final model, timed as one command from a cold cache."""

import json
import os
import shutil
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.harness import best_of, device_option, show
from benchmarks.studies import DARKCOVIDNET, KERMANY, NIH, Case, headline, percent, read_report

# The scores to reach, and the minutes allowed on two cores.
TARGETS = {
    DARKCOVIDNET.but(split="image"): ([0.89], 10),
    DARKCOVIDNET: ([0.88], 10),
    KERMANY: ([0.84], 20),
    NIH: ([0.72, 0.55, 0.35], 20),
}


def _cold_seconds(case: Case, device: str) -> float:
    """A run that was not timed whole starts again."""
    timing = case.folder(device) / "seconds.json"
    if not timing.exists():
        shutil.rmtree(timing.parent, ignore_errors=True)
        with TemporaryDirectory() as cache, patch.dict(os.environ, CXR_CACHE=cache):
            timing.write_text(json.dumps(best_of(lambda: case.run(device), 1)))
    return json.loads(timing.read_bytes())


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    table = []
    for case, (target, limit) in TARGETS.items():
        seconds = _cold_seconds(case, device)
        table.append(
            {
                "model": case.model,
                "data": f"{case.task}, by {case.split}",
                "result": percent(*headline(read_report(case.folder(device)))),
                "target": percent(*target),
                "minutes": seconds / 60,
                "limit": limit,
            }
        )
    return table


if __name__ == "__main__":
    show("Default models", rows(device_option(__doc__)))
