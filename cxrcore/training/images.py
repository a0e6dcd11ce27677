"""A study's images, decoded and shrunk once."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from cxrcore.datasets.model import Sample
from cxrcore.devices import send
from cxrcore.errors import CxrError
from cxrcore.imaging import read_radiograph
from cxrcore.inference import preprocess
from cxrcore.inference.gate import gate_view
from cxrcore.parallel import thread_map
from cxrcore.progress import OnProgress, Progress
from cxrcore.recipe import Recipe
from cxrcore.training.cache import Cache, Entry, digest

# Raise this when a change to decoding, `prepare` or `gate_view` outdates what is cached.
CACHE_VERSION = 1
CPU_BUDGET = 2 * 2**30


class Shelf:
    """Rows of one shape. Those within a budget stay on the device; others are read each time."""

    def __init__(self, count: int, read: Callable[[int], np.ndarray], device: torch.device) -> None:
        self._count, self._read, self._device = count, read, device
        self._held = torch.empty(0)

    def put(self, row: int, array: np.ndarray) -> None:
        tensor = torch.from_numpy(array)
        if self._held.dim() == 1:
            on_gpu = self._device.type == "cuda"
            budget = torch.cuda.mem_get_info(self._device)[0] // 4 if on_gpu else CPU_BUDGET
            rows = min(self._count, budget // array.nbytes)
            self._held = tensor.new_empty((rows, *array.shape), device=self._device)
        if row < len(self._held):
            self._held[row] = tensor

    def take(self, rows: Sequence[int]) -> Tensor:
        if max(rows) < len(self._held):
            return self._held[send(torch.tensor(rows), self._device)]
        return torch.stack([self._one(row) for row in rows])

    def _one(self, row: int) -> Tensor:
        if row < len(self._held):
            return self._held[row]
        return send(torch.from_numpy(self._read(row)), self._device)


class Images:
    def __init__(
        self,
        samples: Sequence[Sample],
        recipe: Recipe,
        device: torch.device,
        on_progress: OnProgress,
    ) -> None:
        self.samples, self.recipe, self.cache = samples, recipe, Cache()
        settings = CACHE_VERSION, recipe.model_dump(include=preprocess.FIELDS)
        self.keys = [digest(settings, sample.sha256) for sample in samples]
        self.pixels = Shelf(len(samples), lambda row: self.entry(row)["pixels"], device)
        self.frames = np.empty((len(samples), 4))
        for row, entry in enumerate(thread_map(self.entry, range(len(samples)))):
            self.pixels.put(row, entry["pixels"])
            self.frames[row] = entry["frame"]
            on_progress(Progress("Preparing images", row + 1, len(samples)))

    def entry(self, row: int) -> Entry:
        """The network's pixels, their frame, and what the chest check sees."""
        entry = self.cache.get(self.keys[row])
        if entry is None:
            sample = self.samples[row]
            try:
                display = read_radiograph(sample.file).display()
            except (CxrError, OSError) as error:
                raise CxrError(f"{sample.name} can no longer be read: {error}") from error
            prepared = preprocess.prepare(display, self.recipe)
            entry = {**prepared._asdict(), "gate": np.ascontiguousarray(gate_view(display))}
            self.cache.put(self.keys[row], entry)
        return entry
