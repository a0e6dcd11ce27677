"""The files of a model bundle. None of them can run code when it is read."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from cxrcore.errors import CxrError
from cxrcore.files import replacing
from cxrcore.inference.card import FORMAT, Card

CARD = "card.json"
WEIGHTS = "weights.safetensors"
ONNX = "model.onnx"
INT8 = "model-int8.xml"
VALIDATION = "validation.safetensors"
SEEN = "seen.txt"
GATE = "gate.safetensors"
BUNDLE_FILES = (CARD, WEIGHTS, ONNX, INT8, "model-int8.bin", VALIDATION, SEEN, GATE)


def read_card(folder: Path) -> Card:
    path = folder / CARD
    if not path.is_file():
        inside = ", ".join(str(card.parent) for card in sorted(folder.glob(f"*/{CARD}"))[:1])
        raise CxrError(f"{folder} is not a model bundle. Give one such as {inside or 'RUN/final'}.")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise CxrError(f"{folder} comes from a newer cxrlab. Upgrade to open it.")
        return Card.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise CxrError(f"{path} is damaged. Copy the bundle again.") from error


def write_card(folder: Path, card: Card) -> None:
    with replacing(folder / CARD) as path:
        path.write_text(card.model_dump_json(indent=2), encoding="utf-8")


def read_validation(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each validation image's true class and probabilities, from which thresholds are chosen."""
    arrays = load_file(folder / VALIDATION)
    return arrays["truth"], arrays["probabilities"]


def write_validation(folder: Path, truth: np.ndarray, probabilities: np.ndarray) -> None:
    (folder / VALIDATION).write_bytes(save({"truth": truth, "probabilities": probabilities}))


def read_seen(folder: Path) -> set[str]:
    """The hashes of the images that the model was trained or validated on."""
    return set((folder / SEEN).read_text().split())


def write_seen(folder: Path, hashes: Iterable[str]) -> None:
    (folder / SEEN).write_text("\n".join(sorted(hashes)))
