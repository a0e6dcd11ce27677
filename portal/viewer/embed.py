"""What `viewer/viewer.html` takes as its `config`."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from cxrcore.colours import class_colours
from cxrcore.datasets.model import Box


def viewer_config(
    pixels_url: str,
    *,
    truth: Iterable[Box] = (),
    model: Iterable[Box] = (),
    readers: Iterable[Box] = (),
    colours: Mapping[str, str] | None = None,
    heat_map_url: str = "",
) -> dict[str, Any]:
    """`heat_map_url` names a translucent picture, which is stretched over the whole image."""
    # Later kinds are drawn on top, and a reference often lies exactly on a reader's box.
    kinds = {"reader": readers, "truth": truth, "model": model}
    boxes = [asdict(box) | {"kind": kind} for kind, group in kinds.items() for box in group]
    return {
        "pixels_url": pixels_url,
        "boxes": boxes,
        "colours": colours or class_colours(sorted({box["label"] for box in boxes})),
        "heat_map_url": heat_map_url,
    }
