"""One colour for each class, in the viewer, the figures and the overlays."""

import zlib
from collections.abc import Iterable

# Okabe and Ito's colour-blind-safe set, then more that show on both white and black.
VERMILION, BLUE, GREEN = "#d55e00", "#2b7bc9", "#009e73"
ORANGE, PINK, SKY = "#e69f00", "#cc79a7", "#56b4e9"
VIOLET, OLIVE, MAGENTA, BROWN, GREY = "#8d6fe0", "#9a9a2e", "#c23f8f", "#9c6b45", "#8794a3"
PALETTE = (ORANGE, PINK, SKY, VIOLET, OLIVE, MAGENTA, BROWN, GREY, BLUE, GREEN, VERMILION)

# By how the name starts, so that "No Finding" and "No_findings" look alike.
_USUAL = {
    "covid": VERMILION,
    "pneumonia": BLUE,
    "nofinding": GREEN,
    "normal": GREEN,
    "bacteria": SKY,
    "vir": ORANGE,
    "atelectasis": ORANGE,
    "cardiomegaly": PINK,
    "effusion": SKY,
    "infiltrat": VIOLET,
    "mass": OLIVE,
    "nodule": MAGENTA,
    "pneumothorax": BROWN,
}


def class_colours(classes: Iterable[str]) -> dict[str, str]:
    """A class's colour follows from its name, unless another of these classes has taken it."""
    names = list(dict.fromkeys(classes))
    colours: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (_usual(name) is None, name)):
        wanted = _usual(name) or PALETTE[zlib.crc32(_key(name).encode()) % len(PALETTE)]
        start = PALETTE.index(wanted)
        taken = list(colours.values())
        colours[name] = min(PALETTE[start:] + PALETTE[:start], key=taken.count)
    return {name: colours[name] for name in names}


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _usual(name: str) -> str | None:
    return next((colour for start, colour in _USUAL.items() if _key(name).startswith(start)), None)
