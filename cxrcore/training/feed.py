"""Batches for one fold: inputs on the device, and the truth that goes with them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cxrcore.datasets.model import Sample
from cxrcore.devices import send
from cxrcore.inference.card import Card
from cxrcore.inference.preprocess import to_fractions
from cxrcore.network import Network, Targets
from cxrcore.progress import OnProgress
from cxrcore.training import sampling
from cxrcore.training.augment import Change, View, change_boxes, change_images, draw_change
from cxrcore.training.features import Features
from cxrcore.training.images import Images


class Feed:
    def __init__(
        self,
        card: Card,
        samples: Sequence[Sample],
        train: Sequence[int],
        network: Network,
        device: torch.device,
        on_progress: OnProgress,
    ) -> None:
        self.recipe, self.device = card.recipe, device
        self.images = Images(samples, self.recipe, device, on_progress)
        self.labels = np.array([card.classes.index(sample.labels[0]) for sample in samples])
        self.training = sampling.balance(np.array(train), self.labels, self.recipe)
        self._boxes = [self._box_rows(card, row) for row in range(len(samples))]
        self._class_weights = send(torch.tensor(self._weigh(card), dtype=torch.float32), device)
        self._features = None
        if network.stem is not None:
            plain = map(View, range(len(samples)))
            distinct = list(dict.fromkeys([*self.every_view(), *plain]))
            self._features = Features(network, self.images, distinct, device, on_progress)

    def every_view(self) -> list[View]:
        variants = sampling.variants(self.recipe)
        return [view._replace(variant=v) for v in variants for view in self.training]

    def batch(
        self, views: Sequence[View], rng: np.random.Generator, side: int = 0
    ) -> tuple[Tensor, Targets]:
        if self._features:
            changes = [self._features.changes[view] for view in views]
            return self._features.take(views), self._targets(views, changes)
        changes = [draw_change(self.recipe.augmentation, view, rng) for view in views]
        pixels = self.images.pixels.take([view.sample for view in views])
        inputs = change_images(pixels, changes, side or self.recipe.image_size)
        return inputs.to(memory_format=torch.channels_last), self._targets(views, changes)

    def _box_rows(self, card: Card, row: int) -> np.ndarray:
        """A sample's boxes as rows of four fractions and a class."""
        boxes = self.images.samples[row].boxes if card.task == "detection" else ()
        corners = np.array([box.xyxy for box in boxes], float).reshape(-1, 4)
        fractions = to_fractions(corners, self.images.frames[row])
        return np.column_stack([fractions, [card.box_classes.index(box.label) for box in boxes]])

    def _weigh(self, card: Card) -> np.ndarray:
        classes = len(card.box_classes or card.classes)
        if not self.recipe.class_weights:
            return np.ones(classes)
        rows = [view.sample for view in self.training]
        if card.task == "classification":
            return sampling.class_weights(self.labels[rows], classes)
        labels = np.concatenate([self._boxes[row][:, 4] for row in rows])
        return sampling.class_weights(labels.astype(int), classes)

    def _targets(self, views: Sequence[View], changes: Sequence[Change]) -> Targets:
        rows = [view.sample for view in views]
        table = [np.empty((0, 6))]
        for image, (row, change) in enumerate(zip(rows, changes, strict=True)):
            if len(boxes := self._boxes[row]):
                moved, kept = change_boxes(boxes[:, :4], change.matrix)
                table.append(np.column_stack([moved, boxes[:, 4], [image] * len(boxes)])[kept])
        columns = send(torch.from_numpy(np.concatenate(table)).float(), self.device)
        return Targets(
            class_weights=self._class_weights,
            labels=send(torch.from_numpy(self.labels[rows]), self.device),
            boxes=columns[:, :4],
            box_labels=columns[:, 4].long(),
            box_images=columns[:, 5].long(),
            augmented=send(torch.tensor([float(view.variant > 0) for view in views]), self.device),
        )
