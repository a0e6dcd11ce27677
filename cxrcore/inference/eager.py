"""Running a bundle's network with PyTorch: on a GPU, or where it could not be exported."""

import threading
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model

from cxrcore.devices import choose_device, mixed_precision, send
from cxrcore.inference.bundle import WEIGHTS
from cxrcore.inference.card import Card
from cxrcore.network import EndToEnd, Network
from cxrcore.registry import get_plugin


def load_network(folder: Path, card: Card) -> Network:
    network = get_plugin(card.recipe.model).build(
        card.recipe, len(card.box_classes or card.classes)
    )
    load_model(network, folder / WEIGHTS)
    return network.eval()


class EagerEngine:
    def __init__(self, folder: Path, card: Card, device: str) -> None:
        self._device = choose_device(device)
        self._model = EndToEnd(load_network(folder, card)).to(self._device)
        self._model.to(memory_format=torch.channels_last)
        self._turn = threading.Lock()
        self.batch_size = 1 if self._device.type == "cpu" else 64

    def run(self, inputs: np.ndarray, in_parallel: bool = False) -> np.ndarray:
        pixels = send(torch.from_numpy(inputs), self._device)
        with self._turn, torch.inference_mode():
            if self._device.type == "cpu":
                return self._model(pixels).numpy()
            with mixed_precision(self._device):
                outputs = self._model(pixels)
        return outputs.float().cpu().numpy()
