"""What a plugin's network owes the training loop and the predictor."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from cxrcore.errors import CxrError


@dataclass(frozen=True)
class Targets:
    """The truth for a batch, on the network's device."""

    class_weights: Tensor  # [classes]; ones unless the recipe weighs classes
    labels: Tensor  # [images]: each image's class, for classifiers
    boxes: Tensor  # [boxes, 4]: xyxy as fractions of the input's side, for detectors
    box_labels: Tensor  # [boxes]: each box's class
    box_images: Tensor  # [boxes]: which image of the batch each box is on
    augmented: Tensor  # [images]: 1 where the image was changed from the file


class Network(nn.Module):
    """Takes grey images, [images, 1, side, side] from 0 to 1.

    A network that sets `stem` is given the stem's output instead. The stem is never trained, so
    core computes that one tensor once and shares it between epochs, folds and experiments.
    """

    stem: nn.Module | None
    # A network that ONNX cannot express turns this off, and is served by PyTorch.
    exportable = True
    # One whose `forward` never waits for the GPU or copies to it may be replayed as a CUDA graph.
    capturable = False

    def __init__(self) -> None:
        super().__init__()
        self.stem = None

    def load_pretrained(self) -> None:
        """Load the starting weights. Called before training if the recipe asks for them."""
        raise CxrError("This model has no pretrained weights. Set pretrained=false.")

    def solve(self, batches: Callable[[], Iterable[tuple[Tensor, Targets]]]) -> None:
        """Fit in closed form. Called in place of the epochs if no weight takes a gradient.

        Each call of `batches` goes through every variant of every training image.
        """
        raise NotImplementedError

    def loss(self, outputs: Any, targets: Targets) -> Tensor:
        """The batch's mean loss, in training and in evaluation mode. Runs under autocast."""
        raise NotImplementedError

    def decode(self, outputs: Any) -> Tensor:
        """A classifier's logits, [images, classes], or a detector's candidates.

        Candidates are [images, candidates, 4 + classes]: xyxy as fractions of the input's side,
        then a score from 0 to 1 for each class. Core thresholds them and suppresses overlaps.
        """
        raise NotImplementedError


class Classifier(Network):
    """A network whose `forward` gives logits."""

    label_smoothing = 0.0

    def loss(self, outputs: Tensor, targets: Targets) -> Tensor:
        losses = nn.functional.cross_entropy(
            outputs.float(), targets.labels, reduction="none", label_smoothing=self.label_smoothing
        )
        return torch.mean(losses * targets.class_weights[targets.labels])

    def decode(self, outputs: Tensor) -> Tensor:
        return outputs


class EndToEnd(nn.Module):
    """A trained network as it is served: grey levels in, decoded answers out."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        inputs = pixels.unsqueeze(1).float() / 255
        if self.network.stem is not None:
            inputs = self.network.stem(inputs)
        return self.network.decode(self.network(inputs))
