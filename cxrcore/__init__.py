"""Read chest radiographs, cross-validate models on them, and predict with the result."""

import os
from importlib import import_module
from typing import Any

# Several dependencies report usage unless told otherwise before they are imported.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")
# By default torch's threads spin for milliseconds while they wait for each other, which
# stalls training whenever something else on the machine needs a core.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

DISCLAIMER = "cxrlab is research software, not a medical device."

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "read_dataset": "cxrcore.datasets",
    "get_plugin": "cxrcore.registry",
    "plan_study": "cxrcore.studies.plan",
    "run_study": "cxrcore.studies.run",
    "Predictor": "cxrcore.inference.predictor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cxrcore' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
