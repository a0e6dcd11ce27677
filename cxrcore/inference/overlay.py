"""A result drawn on its radiograph."""

from math import inf

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from cxrcore import DISCLAIMER
from cxrcore.colours import class_colours
from cxrcore.imaging import Radiograph, halve_towards
from cxrcore.inference.card import Result

PREVIEW_SIDE = 1400  # pixels, which fill a page's column on a sharp screen


def headline(result: Result) -> str:
    if result.label is None:
        return "No diagnosis"
    notes = ["unclear"] * result.unclear + ["unlike the training data"] * bool(result.warnings)
    return ", ".join([f"{result.label} {result.probabilities[result.label]:.0%}", *notes])


def overlay_png(radiograph: Radiograph, result: Result) -> bytes:
    """The size of the radiograph, so that a box's numbers hold in both."""
    return _encode(draw_overlay(radiograph, result), ".png")


def preview_jpeg(radiograph: Radiograph, result: Result) -> bytes:
    return _encode(draw_overlay(radiograph, result, PREVIEW_SIDE), ".jpg")


def draw_overlay(radiograph: Radiograph, result: Result, longest: float = inf) -> np.ndarray:
    """RGB, shrunk if a side is longer than `longest`."""
    display = radiograph.display()
    scale = min(1, longest / max(display.shape))
    height, width = (max(1, round(side * scale)) for side in display.shape)
    display = cv2.resize(halve_towards(display, min(height, width)), (width, height))
    picture = cv2.cvtColor(display, cv2.COLOR_GRAY2RGB)
    size = max(9, min(display.shape) // 36)
    colours = class_colours(result.probabilities)
    for box in reversed(result.boxes):  # the best goes on top
        left, top, right, bottom = (round(edge * scale) for edge in box.xyxy)
        colour = colours[box.label]
        for step in range(max(1, size // 7)):  # inwards, so that the outer edge is the box's own
            corners = (left + step, top + step), (right - step, bottom - step)
            cv2.rectangle(picture, *corners, ImageColor.getrgb(colour))
        label = f"{box.label} {box.score:.0%}"
        _caption(picture, label, (left, top - size * 3 // 2), size, "black", colour)
    _caption(picture, headline(result), (0, 0), size * 5 // 4)
    credit = f"{DISCLAIMER} {result.model.name} {result.model.version}"
    _caption(picture, credit, (0, len(picture)), max(8, size * 2 // 3))
    return picture


def _caption(
    picture: np.ndarray,
    text: str,
    corner: tuple[int, int],
    size: int,
    ink: str = "white",
    paper: str = "#000000c0",
) -> None:
    """Pillow gets only the patch behind the text, since it copies whatever it draws on."""
    font, pad, text = ImageFont.load_default(size), size // 4, " ".join(text.split())
    width, height = round(font.getlength(text)) + 2 * pad, size + 2 * pad
    x = max(0, min(corner[0], picture.shape[1] - width))
    y = max(0, min(corner[1], picture.shape[0] - height))
    behind = picture[y : y + height, x : x + width]
    draw = ImageDraw.Draw(patch := Image.fromarray(behind), "RGBA")
    draw.rectangle((0, 0, width, height), paper)
    draw.text((pad, height / 2), text, ink, font, anchor="lm")
    behind[:] = patch


def _encode(picture: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR, picture))[1].tobytes()
