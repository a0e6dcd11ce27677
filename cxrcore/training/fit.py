"""From samples to a model bundle's files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from cxrcore.datasets.folds import Fold
from cxrcore.datasets.model import Sample
from cxrcore.devices import choose_device, describe
from cxrcore.errors import CxrError
from cxrcore.inference import bundle
from cxrcore.inference.answers import Answer, answer, calibrate, evidence
from cxrcore.inference.card import Card, Compiled
from cxrcore.inference.gate import ChestGate
from cxrcore.network import EndToEnd, Network
from cxrcore.progress import OnProgress, Progress
from cxrcore.registry import get_plugin
from cxrcore.training import export
from cxrcore.training.calibration import fit_calibration
from cxrcore.training.feed import Feed
from cxrcore.training.loop import Trainer


def create_trainer(
    card: Card, samples: Sequence[Sample], train: Sequence[int], on_progress: OnProgress
) -> Trainer:
    recipe = card.recipe
    device = choose_device(recipe.device)
    torch.manual_seed(recipe.seed)
    network = get_plugin(recipe.model).build(recipe, len(card.box_classes or card.classes))
    if recipe.pretrained or recipe.weights:
        on_progress(Progress("Loading pretrained weights", 0, 1))
        network.load_pretrained()
    if network.stem is not None:
        network.stem.requires_grad_(False)
    elif recipe.freeze:
        raise CxrError(f"{recipe.model} has no backbone to freeze. Set freeze=false.")
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    feed = Feed(card, samples, train, network, device, on_progress)
    return Trainer(network, feed, on_progress)


def fit_bundle(
    card: Card, samples: Sequence[Sample], fold: Fold, checkpoint: Path, on_progress: OnProgress
) -> tuple[Card, list[Answer]]:
    """Trains, and writes all of a bundle but its card beside the checkpoint.

    Returns the finished card, and the answers for the fold's test images.
    """
    folder = checkpoint.parent
    trainer = create_trainer(card, samples, fold.train, on_progress)
    trainer.fit(fold.validation, checkpoint)

    on_progress(Progress("Calibrating", 0, 1))
    validation = [samples[row] for row in fold.validation]
    logits = np.stack([evidence(card, output) for output in trainer.outputs(fold.validation)])
    card = card.model_copy(update={"calibration": fit_calibration(card, logits, validation)})
    truth = trainer.feed.labels[list(fold.validation)]
    bundle.write_validation(folder, truth, calibrate(card, logits))

    answers = []
    for row, output in zip(fold.test, trainer.outputs(fold.test), strict=True):
        answers.append(answer(card, output, trainer.feed.images.frames[row], min_score=0))
        on_progress(Progress("Predicting", len(answers), len(fold.test)))

    on_progress(Progress("Compiling", 0, 1))
    seen = [samples[row] for row in (*fold.train, *fold.validation)]
    bundle.write_seen(folder, (sample.sha256 for sample in seen))
    ChestGate.fit(_gather(trainer, "gate", _spread(fold.train, 2000))).save(folder)
    training = {
        "images": len(seen),
        "patients": len({sample.patient for sample in seen}),
        "sources": sorted({sample.source for sample in seen}),
        "epochs": len(trainer.state.history),
        "history": trainer.state.history,
        "device": describe(trainer.feed.device),
        "seconds": sum(epoch["seconds"] for epoch in trainer.state.history),
    }
    update = {
        "version": _save_weights(trainer.network, folder / bundle.WEIGHTS),
        "compiled": _compile(card, trainer, fold, folder),
        "training": training,
    }
    return card.model_copy(update=update), answers


def _save_weights(network: Network, path: Path) -> str:
    """Returns a short digest of them."""
    data = save({name: w.cpu().contiguous() for name, w in network.state_dict().items()})
    path.write_bytes(data)
    return hashlib.sha256(data).hexdigest()[:12]


def _compile(card: Card, trainer: Trainer, fold: Fold, folder: Path) -> Compiled:
    network, recipe = trainer.network, card.recipe
    if not network.exportable:
        return "none"
    example = torch.zeros(1, recipe.image_size, recipe.image_size, dtype=torch.uint8)
    export.export_onnx(EndToEnd(network), example, folder / bundle.ONNX)
    # Only the final model gets served.
    worth_trying = fold.number == 0 and len(fold.validation) >= export.MIN_CHECKED
    if recipe.precision == "float" or (recipe.precision == "auto" and not worth_trying):
        return "float"
    checked = _spread(fold.validation, 1000)
    return export.lower_precision(
        card,
        folder,
        examples=_gather(trainer, "pixels", _spread(fold.train, 48)),
        validation=_gather(trainer, "pixels", checked),
        truth=trainer.feed.labels[checked],
    )


def _spread(rows: Sequence[int], most: int) -> list[int]:
    return list(rows[:: -(-len(rows) // most)])


def _gather(trainer: Trainer, part: str, rows: Sequence[int]) -> np.ndarray:
    return np.stack([trainer.feed.images.entry(row)[part] for row in rows])
