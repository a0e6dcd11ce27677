"""Random changes to images, applied to a whole batch on the device. Boxes follow them."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cxrcore.devices import send
from cxrcore.recipe import Augmentation

# None, left to right, and upside down.
FLIPS = (np.eye(3), np.diag([-1.0, 1, 1]), np.diag([1.0, -1, 1]))
# A box with less of itself left in the picture is dropped.
VISIBLE = 0.25


class Change(NamedTuple):
    # Moves points of the image, whose corners are at ±1, to their place in the result.
    matrix: np.ndarray
    gamma: float = 1.0
    contrast: float = 1.0
    quality: int = 0  # of a JPEG round trip, if any
    hidden: tuple[float, ...] = ()  # a patch to paint grey, xyxy as fractions


def affine(
    degrees: float = 0, scale: float = 1, shift: np.ndarray | tuple[float, float] = (0, 0)
) -> np.ndarray:
    cos, sin = (scale * part(math.radians(degrees)) for part in (math.cos, math.sin))
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]], [0, 0, 1]])


class View(NamedTuple):
    sample: int
    flip: int = 0  # one of FLIPS, added to balance the classes
    variant: int = 0  # 0 is always the image as it is


def draw_change(kind: Augmentation, view: View, rng: np.random.Generator) -> Change:
    change = _draw_variant(kind, view.variant, rng)
    return change._replace(matrix=change.matrix @ FLIPS[view.flip])


def _draw_variant(kind: Augmentation, variant: int, rng: np.random.Generator) -> Change:
    if kind == "none" or variant == 0:
        return Change(affine())
    if kind == "paper-b":
        degrees, scale = [(15, 1), (-15, 1), (0, 0.5), (0, 2)][variant - 1]
        return Change(affine(degrees, scale))
    if kind == "paper-a":
        if variant < 8:
            return Change(affine(45 * variant))
        if variant < 12:
            return Change(FLIPS[1 + variant % 2] @ affine(270 * (variant >= 10)))
        return Change(affine(0, rng.uniform(0.8, 1.2), rng.uniform(-0.2, 0.2, 2)))
    if kind == "shift":
        x, y = rng.uniform(0, 1, 2)
        matrix = FLIPS[variant % 2] @ affine(shift=rng.uniform(-0.2, 0.2, 2))
        return Change(matrix, hidden=(x - 0.2, y - 0.2, x + 0.2, y + 0.2))
    if kind == "acquisition":
        return _acquisition(variant, rng)
    strength = 1 if kind == "light" else 2
    turn, zoom, across, down, gamma, contrast = strength * rng.uniform(-1, 1, 6)
    # Zooming leans inwards: clinics crop more often than they pad.
    matrix = affine(5 * turn, math.exp(0.04 * strength + 0.08 * zoom), (0.06 * across, 0.06 * down))
    return Change(FLIPS[variant % 2] @ matrix, math.exp(0.2 * gamma), math.exp(0.1 * contrast))


def _acquisition(variant: int, rng: np.random.Generator) -> Change:
    """One change at a time: a model that saw them only together still fails on each alone."""
    gamma = math.exp(rng.uniform(0.2, 0.4))
    if variant % 3 == 1:
        return Change(affine(), gamma)
    if variant % 3 == 2:
        return Change(affine(), 1 / gamma, quality=int(rng.integers(55, 95)))
    left, right, top, bottom = rng.uniform(0, 0.14, 4)
    window = np.diag([1 - (left + right) / 2, 1 - (top + bottom) / 2, 1])
    window[:2, 2] = (left - right) / 2, (top - bottom) / 2
    return Change(np.linalg.inv(window))


def change_images(
    pixels: Tensor, changes: list[Change], side: int, interpolation: str = "bilinear"
) -> Tensor:
    """From uint8 [images, h, w] to the network's input, [images, 1, side, side]."""
    images = pixels.unsqueeze(1).float().div_(255)
    images = _warp(images, np.stack([change.matrix for change in changes]), side, interpolation)
    tones = torch.tensor([(change.gamma, change.contrast) for change in changes])
    if (tones != 1).any():
        gamma, contrast = send(tones, pixels.device).T[..., None, None, None]
        images = images.clamp_(min=1e-6).log_().mul_(gamma).exp_()
        images = images.sub_(0.5).mul_(contrast).add_(0.5).clamp_(0, 1)
    for image, change in zip(images, changes, strict=True):
        if change.hidden:
            x0, y0, x1, y1 = (max(0, round(side * edge)) for edge in change.hidden)
            image[0, y0:y1, x0:x1] = 0.5
        if change.quality:
            grey = image[0].mul(255).round().byte().cpu().numpy()
            _, jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, change.quality])
            image[0] = torch.from_numpy(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)) / 255
    return images


def _warp(images: Tensor, matrices: np.ndarray, side: int, interpolation: str) -> Tensor:
    if side == images.shape[-1] and np.allclose(abs(matrices[:, :2, :2]), np.eye(2)):
        if np.allclose(matrices, np.eye(3)):
            return images
        interpolation = "nearest"  # flips and shifts need no blending, which would blur texture
    inverse = send(torch.from_numpy(np.linalg.inv(matrices)[:, :2]).float(), images.device)
    across, down, shift = inverse[:, None, None].unbind(-1)
    steps = (torch.arange(side, device=images.device) + 0.5) * (2 / side) - 1
    grid = (across * steps[:, None] + shift) + down * steps[:, None, None]
    return functional.grid_sample(images, grid, interpolation, align_corners=False).clamp_(0, 1)


def change_boxes(boxes: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where boxes, as fractions, end up; and which of them are still visible enough to keep."""
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) * 2 - 1
    moved = (corners @ matrix[:2, :2].T + matrix[:2, 2] + 1) / 2
    whole = np.hstack([moved.min(axis=1), moved.max(axis=1)])
    clipped = whole.clip(0, 1)
    before, after = ((xyxy[:, 2:] - xyxy[:, :2]).prod(axis=1) for xyxy in (whole, clipped))
    # A box around the whole chest is still true when a zoom leaves only its middle in view.
    return clipped, after > VISIBLE * np.minimum(before, 1)
