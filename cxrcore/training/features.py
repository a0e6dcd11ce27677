"""A frozen stem's output for each view of each image, computed once."""

import hashlib
import inspect
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from cxrcore.devices import mixed_precision
from cxrcore.parallel import batched
from cxrcore.progress import OnProgress, Progress
from cxrcore.training.augment import Change, View, change_images, draw_change
from cxrcore.training.cache import digest
from cxrcore.training.images import Images, Shelf


def fingerprint(module: nn.Module) -> str:
    """Equal for modules of the same structure, code and weights."""
    hasher = hashlib.sha256(repr(module).encode())
    for file in sorted({inspect.getfile(type(part)) for part in module.modules()}):
        hasher.update(Path(file).read_bytes())
    for tensor in module.state_dict().values():
        hasher.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return hasher.hexdigest()


class Features:
    def __init__(
        self,
        stem: nn.Module,
        images: Images,
        views: Sequence[View],
        device: torch.device,
        on_progress: OnProgress,
    ) -> None:
        self._stem, self._images, self._views, self._device = stem, images, views, device
        self._rows = {view: row for row, view in enumerate(views)}
        # Seeded by the image alone, so that every fold and experiment asks for the same views.
        self.changes = {view: self._change(view) for view in views}
        stem_key = fingerprint(stem)
        self._keys = [
            digest(stem_key, images.keys[view.sample], change.matrix.tolist(), change[1:])
            for view, change in self.changes.items()
        ]
        self._shelf = Shelf(len(views), self._read, device)
        missing = []
        for row, key in enumerate(self._keys):
            if entry := images.cache.get(key):
                self._shelf.put(row, entry["features"])
            else:
                missing.append(row)
        size = 4 if device.type == "cpu" else 64  # small batches stay in the CPU's cache
        for done, rows in enumerate(batched(missing, size)):
            on_progress(Progress("Computing features", done * size, len(missing)))
            for row, features in zip(rows, self._compute(rows), strict=True):
                self._shelf.put(row, features)

    def take(self, views: Sequence[View]) -> Tensor:
        return self._shelf.take([self._rows[view] for view in views]).float()

    def _change(self, view: View) -> Change:
        content = int(self._images.samples[view.sample].sha256[:16], 16)
        rng = np.random.default_rng([content, view.variant])
        return draw_change(self._images.recipe.augmentation, view, rng)

    def _read(self, row: int) -> np.ndarray:
        entry = self._images.cache.get(self._keys[row])
        return entry["features"] if entry else self._compute([row])[0]

    def _compute(self, rows: Sequence[int]) -> np.ndarray:
        views = [self._views[row] for row in rows]
        pixels = self._images.pixels.take([view.sample for view in views])
        changes = [self.changes[view] for view in views]
        # Bilinear sampling would blur, and so mark, the augmented views.
        inputs = change_images(pixels, changes, pixels.shape[-1], "bicubic")
        with torch.no_grad(), mixed_precision(self._device):
            outputs = self._stem.eval()(inputs).half().contiguous().cpu().numpy()
        for row, features in zip(rows, outputs, strict=True):
            self._images.cache.put(self._keys[row], {"features": features})
        return outputs
