"""What the gate learns from: variants of the training chests, and decoys that are not chests.

Nobody trains on legs or photographs, so decoys are cut from the chests or drawn at random.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cxrcore.inference.gate.features import SIDE, View

Picture = NDArray[np.floating]  # SIDE × SIDE, about 0 to 1

_Y, _X = np.mgrid[0 : 1 : SIDE * 1j, 0 : 1 : SIDE * 1j].astype(np.float32)


def _window(
    chest: Picture, x: float, y: float, width: float, height: float, degrees: float, border: int
) -> Picture:
    """The part of the chest centred on (x, y), stretched to fill the view. All in fractions."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    linear = np.array([[cos * width, -sin * height], [sin * width, cos * height]])
    offset = (np.array([x, y]) - linear @ (0.5, 0.5)) * (SIDE - 1)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.column_stack([linear, offset])
    return np.asarray(cv2.warpAffine(chest, matrix, (SIDE, SIDE), flags=flags, borderMode=border))


def _clouds(rng: Generator, cells: int) -> Picture:
    grid = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(grid, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC))


def _oval(x: float, y: float, width: float, height: float, edge: float, lean: float = 0) -> Picture:
    distance = np.hypot((_X - x - lean * (_Y - y)) / width, (_Y - y) / height)
    return np.clip((1 - distance) / edge + 0.5, 0, 1)


def _texture(chest: Picture, rng: Generator) -> Picture:
    """Ribs and vessels without the anatomy around them."""
    part = _lung(chest, rng)
    return part - cv2.blur(part, (9, 9))


def _reframed(chest: Picture, rng: Generator) -> Picture:
    """The chest as another radiographer might have framed it."""
    zoom = 0.68 * 1.9 ** rng.random()
    width, height = zoom * rng.uniform(0.84, 1.18, 2)
    x, y = rng.normal(0.5, (0.04, 0.07))
    border = rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT])
    # Hospitals differ in how far they even out the exposure, and patients in how their ribs show.
    chest = chest - rng.uniform(0, 0.75) ** 2 * (cv2.blur(chest, (15, 15)) - chest.mean())
    chest = chest + rng.uniform(-0.4, 1) * (cv2.blur(chest, (3, 5)) - chest)
    chest = chest + _clouds(rng, 4) * rng.uniform(0, 0.5) * chest.std()
    return _window(chest, x, y, width, height, rng.normal(0, 5), border)


def _diseased(chest: Picture, rng: Generator) -> Picture:
    """Opacities, up to a white lung: the sickest patients must not be the ones turned away."""
    x, y = rng.choice([0.28, 0.72]), rng.uniform(0.35, 0.75)
    opacity = _oval(x, y, rng.uniform(0.1, 0.22), rng.uniform(0.15, 0.4), 0.8)
    tissue = chest[SIDE // 3 :, SIDE // 3 : -SIDE // 3].mean()
    return _reframed(chest + opacity * rng.uniform(0.4, 0.9) * np.maximum(tissue - chest, 0), rng)


def _frontal(chest: Picture, rng: Generator) -> Picture:
    """A drawn chest of any build, so that a gate fitted on adults knows children, and back."""
    draw = rng.uniform
    apex, base, half = draw(0.02, 0.25), draw(0.55, 0.9), draw(0.3, 0.48)
    outwards = abs(_X - 0.5)
    if rng.random() < 0.55:  # an adult, with shoulders
        arms = _oval(0.5, apex + 0.2, draw(0.5, 0.9), draw(0.15, 0.3), 0.5) * draw(0, 0.8)
        trunk = np.maximum(arms, _oval(0.5, 0.8, half + draw(0.07, 0.3), draw(0.75, 1.1), 0.35))
        lucency, bone = draw(0.3, 0.75), draw(0, 0.03)
    else:  # an infant: a bell with the arms raised, hazy lungs and plain ribs
        trunk = _oval(0.5, 0.9, half + draw(0.03, 0.12), draw(1, 1.8), 0.25)
        apex, base, lucency, bone = apex / 2, max(base, 0.7), draw(0.15, 0.55), draw(0.02, 0.07)
    cage = _oval(0.5, base, half * 1.05, (base - apex) * 1.1, 0.2)
    spine = np.exp(-((outwards / draw(0.06, 0.12)) ** 2))
    heart = _oval(draw(0.52, 0.58), base - 0.1, half * draw(0.35, 0.6), draw(0.15, 0.35), 0.35)
    domes = _oval(0.5 - half / 2, base + draw(0.28, 0.4), half * 0.9, 0.4, 0.15)
    air = cage * (1 - spine) * (1 - heart) * (1 - np.maximum(domes, domes[:, ::-1]))
    ribs = np.sin((_Y - draw(0.2, 1.2) * outwards**2 / half * _Y**0.5) * draw(60, 85)) * bone
    detail = (chest - cv2.blur(chest, (7, 7))) * draw(0.2, 1)
    body = trunk * (draw(0.4, 0.55) + draw(0.05, 0.3) * _Y) + 0.15 * spine
    return _reframed(body * (1 - lucency * air) + detail * air + ribs * cage * (1 - spine), rng)


def _lung(chest: Picture, rng: Generator) -> Picture:
    """One lung filling the frame, which is much how a lateral view looks."""
    x, y = 0.5 + rng.choice([-1, 1]) * rng.uniform(0.2, 0.3), rng.uniform(0.45, 0.55)
    width, height = rng.uniform(0.35, 0.6), rng.uniform(0.8, 1.1)
    return _window(chest, x, y, width, height, rng.normal(0, 7), cv2.BORDER_CONSTANT)


def _lateral(chest: Picture, rng: Generator) -> Picture:
    """A trunk from the side: one lung field, between the shoulders, the spine and the heart."""
    draw = rng.uniform
    x, width, lean = draw(0.35, 0.65), draw(0.28, 0.6), draw(-0.1, 0.3)
    apex, base = draw(0, 0.25), draw(0.48, 0.85)
    trunk = _oval(x, draw(0.55, 0.7), width, draw(0.65, 1.1), draw(0.1, 0.4), lean)
    lung = _oval(x, base - 0.1, width * draw(0.6, 0.9), base - apex - 0.05, 0.5, lean)
    belly = _oval(x + draw(0, 0.25), base + 0.5, draw(0.4, 0.8), 0.5, draw(0.1, 0.3))
    heart = _oval(x + width * draw(0.2, 0.5), base - 0.1, 0.18, 0.22, 0.7) * draw(0.2, 0.7)
    shoulders = _oval(x - draw(0, 0.15), 0, 0.25, draw(0.2, 0.45), 1) * draw(0, 1)
    air = lung * (1 - belly) * (1 - heart) * (1 - shoulders)
    detail = _texture(chest, rng) * draw(0.4, 1.2) + _clouds(rng, 8) * 0.03
    spine = _oval(x - width * draw(0.2, 0.6), 0.6, 0.1, 1, 1, lean) * draw(0, 0.2)
    return trunk * (0.7 + spine - draw(0.3, 0.6) * air + detail * (1 - 0.7 * belly))


def _limb(chest: Picture, rng: Generator) -> Picture:
    """Long bones in soft tissue, on a dark plate that collimators may edge in white."""
    draw = rng.uniform
    x, width, lean = draw(0.35, 0.65), draw(0.1, 0.45), rng.normal(0, 0.1)
    flesh = _oval(x, draw(0, 1), width, draw(0.9, 3), draw(0.2, 1), lean)
    picture = flesh * (
        draw(0.2, 0.6) + _clouds(rng, 5) * 0.05 + _texture(chest, rng) * draw(0, 0.5)
    )
    for _ in range(rng.integers(1, 4)):
        bone = _oval(x + width * draw(-0.4, 0.4), draw(0, 1), width * draw(0.1, 0.4), 2, 0.5, lean)
        picture += bone * draw(0.15, 0.4)
    return np.where(abs(_X - x) > width * draw(1.1, 3), 1, picture)


def _slice(chest: Picture, rng: Generator) -> Picture:
    """A cross-section, as from CT or MRI: a round body that holds paired organs."""
    draw = rng.uniform
    width, height = draw(0.38, 0.6), draw(0.3, 0.52)
    apart, size = width * draw(0.3, 0.5), draw(0.4, 1)
    organ = _oval(0.5 - apart, draw(0.45, 0.55), width * 0.38 * size, height * 0.8 * size, 0.1)
    inside = 0.6 + draw(-0.6, 0.2) * (organ + organ[:, ::-1]) + _clouds(rng, 16) * draw(0.02, 0.12)
    return _oval(0.5, 0.5, width, height, 0.05) * inside


def _turned(chest: Picture, rng: Generator) -> Picture:
    return np.rot90(_reframed(chest, rng), int(rng.integers(1, 4)))


def _negative(chest: Picture, rng: Generator) -> Picture:
    return 1 - _reframed(chest, rng)


def _fragment(chest: Picture, rng: Generator) -> Picture:
    """A close-up, such as a shoulder, a spine or an abdomen."""
    size = rng.uniform(0.2, 0.45)
    x, y = rng.uniform(size / 2, 1 - size / 2, 2)
    return _window(chest, x, y, size, size, rng.normal(0, 30), cv2.BORDER_REFLECT)


def _scene(chest: Picture, rng: Generator) -> Picture:
    """Overlapping shapes of all sizes, which have the statistics of photographs."""
    picture = np.full((SIDE, SIDE), rng.random(), np.float32)
    for size in np.sort(rng.uniform(0.2, 0.8, rng.integers(2, 30)) ** 2)[::-1] * SIDE:
        x, y, stretch, shade, angle = rng.random(5)
        box = ((x * SIDE, y * SIDE), (size, size * (0.3 + 2 * stretch)), angle * 180)
        cv2.ellipse(picture, box, (shade,), cv2.FILLED)
    return cv2.blur(picture, (2, 2)) + _clouds(rng, 6) * rng.uniform(0, 0.15)


def _subject(chest: Picture, rng: Generator) -> Picture:
    """A bright thing in the middle of a photograph, which must not pass for a mediastinum."""
    draw = rng.uniform
    light = draw(0.1, 0.4) + draw(0, 0.3) * (_Y - abs(_X - 0.5))
    ground = light + (_scene(chest, rng) - 0.5) * draw(0, 0.7) ** 2
    shape = _oval(draw(0.4, 0.6), draw(0.4, 0.8), draw(0.15, 0.6) ** 2, draw(0.25, 0.6), 0.2)
    return ground + shape * (draw(0.2, 0.5) + _clouds(rng, 24) * draw(0, 0.15))


def _page(chest: Picture, rng: Generator) -> Picture:
    """Lines of print, dark on light or light on dark."""
    lines = np.sin(_Y * rng.uniform(30, 200)) > 0
    ink = lines * (_clouds(rng, 32) > -0.5) * (rng.uniform(0.3, 1.5, (SIDE, 1)) > _X)
    return abs(rng.integers(2) - ink * rng.uniform(0.2, 1))


def _noise(chest: Picture, rng: Generator) -> Picture:
    a, b = (_clouds(rng, int(2 ** rng.uniform(1, 6))) * rng.uniform(0, 0.15) for _ in range(2))
    return 0.5 + a + b


Maker = Callable[[Picture, Generator], Picture]

CHESTS: tuple[Maker, ...] = (_reframed, _frontal, _reframed, _frontal, _diseased)
DECOYS: tuple[Maker, ...] = (
    *(_lung, _lateral, _lateral, _lateral, _limb, _slice, _turned),
    *(_negative, _fragment, _scene, _subject, _page, _noise, _noise),
)


def make_examples(views: View, makers: tuple[Maker, ...], count: int, rng: Generator) -> list[View]:
    examples = []
    for number, index in enumerate(np.resize(rng.permutation(len(views)), count)):
        picture = makers[number % len(makers)](views[index] / np.float32(255), rng)
        exposed = np.clip(picture, 0, 1) ** rng.uniform(0.6, 1.6) * 255
        grain = rng.standard_normal((SIDE, SIDE), np.float32) * rng.uniform(0, 1.5) ** 2
        examples.append(
            np.clip(exposed + grain, 0, 255).astype(np.uint8)[:, :: rng.choice([-1, 1])]
        )
    return examples
