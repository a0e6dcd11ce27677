"""A result drawn on its radiograph."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cxrcore import DISCLAIMER
from cxrcore.colours import class_colours
from cxrcore.imaging import Radiograph
from cxrcore.inference.card import Result


def headline(result: Result) -> str:
    if result.label is None:
        return "No diagnosis"
    notes = ["unclear"] * result.unclear + ["unlike the training data"] * bool(result.warnings)
    return ", ".join([f"{result.label} {result.probabilities[result.label]:.0%}", *notes])


def draw_overlay(radiograph: Radiograph, result: Result) -> np.ndarray:
    """RGB, the size of the radiograph, so that a box's numbers hold in both."""
    picture = Image.fromarray(radiograph.display()).convert("RGB")
    draw = ImageDraw.Draw(picture, "RGBA")
    size = max(9, min(picture.size) // 36)

    def caption(text: str, x: float, y: float, size: int, ink: str, paper: str) -> None:
        font, pad = ImageFont.load_default(size), size // 4
        text = " ".join(text.split())
        width, height = draw.textlength(text, font) + 2 * pad, size + 2 * pad
        x, y = max(0, min(x, picture.width - width)), max(0, min(y, picture.height - height))
        draw.rectangle((x, y, x + width, y + height), paper)
        draw.text((x + pad, y + height / 2), text, ink, font, anchor="lm")

    colours = class_colours(result.probabilities)
    for box in reversed(result.boxes):  # the best goes on top
        colour, (left, top, _, _) = colours[box.label], box.xyxy
        draw.rectangle(box.xyxy, outline=colour, width=max(1, size // 7))
        caption(f"{box.label} {box.score:.0%}", left, top - size * 1.5, size, "black", colour)
    caption(headline(result), 0, 0, size * 5 // 4, "white", "#000000c0")
    credit = f"{DISCLAIMER} {result.model.name} {result.model.version}"
    caption(credit, 0, picture.height, max(8, size * 2 // 3), "white", "#000000c0")
    return np.asarray(picture)


def overlay_png(radiograph: Radiograph, result: Result) -> bytes:
    pixels = cv2.cvtColor(draw_overlay(radiograph, result), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", pixels)[1].tobytes()
