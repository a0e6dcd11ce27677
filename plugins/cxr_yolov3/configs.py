"""Model configs by name. Ultralytics evaluates text in a config, so none comes from a user."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from cxr_yolov3.library import ROOT
from cxrcore.errors import CxrError

Config = dict[str, Any]

DARKNET53 = Path(__file__).with_name("darknet53.yaml")
DARKNETS = {
    "darknet53": {},
    "darknet53-narrow": {"width_multiple": 0.25},
    "darknet53-tiny": {"width_multiple": 0.125, "depth_multiple": 0.125},
}


def find_config(name: str) -> Config:
    if name in DARKNETS:
        return _read(DARKNET53) | DARKNETS[name]
    shipped = shipped_configs()
    if name not in shipped:
        raise CxrError(
            f"yolov3 has no backbone {name!r}. Use one of {', '.join([*DARKNETS, *shipped])}."
        )
    return shipped[name]


@cache
def shipped_configs() -> dict[str, Config]:
    """Ultralytics' plain detectors, at each of their scales: yolov8n, yolov8s-p2 and so on."""
    configs = {}
    for path in sorted(ROOT.glob("cfg/models/*/*.yaml")):
        config = _read(path)
        _, _, head, _ = config["head"][-1]
        if head not in ("Detect", "v10Detect"):
            continue
        for scale in config.get("scales", [""]):
            name = (
                re.sub(r"(?<=\d)[a-z]?(?=-|$)", scale, path.stem, count=1) if scale else path.stem
            )
            configs[name] = config | {"scale": scale}
    return configs


def _read(path: Path) -> Config:
    return yaml.safe_load(path.read_bytes())
