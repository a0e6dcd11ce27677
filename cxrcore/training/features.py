"""A frozen stem's output for each view of each image, computed once."""

import hashlib
import inspect
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from cxrcore.devices import mixed_precision
from cxrcore.network import Network
from cxrcore.parallel import batched, thread_map
from cxrcore.progress import OnProgress, Progress
from cxrcore.training.augment import Change, View, change_images, draw_change
from cxrcore.training.cache import digest
from cxrcore.training.export import export_onnx
from cxrcore.training.images import Images, Shelf

if TYPE_CHECKING:
    from cxrcore.inference.compiled import CompiledEngine

BATCH = 32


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
        network: Network,
        images: Images,
        views: Sequence[View],
        device: torch.device,
        on_progress: OnProgress,
    ) -> None:
        assert network.stem is not None
        self._stem, self._exportable = network.stem, network.exportable
        self._images, self._views, self._device = images, views, device
        self._rows = {view: row for row, view in enumerate(views)}
        # Seeded by the image alone, so that every fold and experiment asks for the same views.
        self.changes = {view: self._change(view) for view in views}
        stem_key = fingerprint(self._stem)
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
        for done, rows in enumerate(batched(missing, BATCH)):
            on_progress(Progress("Computing features", done * BATCH, len(missing)))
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
        inputs = torch.cat([self._input(self._views[row]) for row in rows])
        if self._device.type == "cpu" and self._exportable:
            engine = self._compiled
            outputs = np.concatenate(
                list(thread_map(lambda one: engine.run(one[None], True), inputs.numpy()))
            )
        else:
            with torch.no_grad(), mixed_precision(self._device):
                outputs = self._stem.eval()(inputs).half().cpu().numpy()
        outputs = np.ascontiguousarray(outputs, np.float16)
        for row, features in zip(rows, outputs, strict=True):
            self._images.cache.put(self._keys[row], {"features": features})
        return outputs

    def _input(self, view: View) -> Tensor:
        pixels = self._images.pixels.take([view.sample])
        # Bilinear sampling would blur, and so mark, the augmented views.
        return change_images(pixels, [self.changes[view]], pixels.shape[-1], "bicubic")

    @cached_property
    def _compiled(self) -> "CompiledEngine":
        """On a CPU the compiled stem is nearly twice as fast as PyTorch's."""
        from cxrcore.inference.compiled import CompiledEngine, read_model

        with TemporaryDirectory() as scratch:
            path = Path(scratch, "stem.onnx")
            export_onnx(self._stem, self._input(self._views[0]), path)
            return CompiledEngine(read_model(path), "bfloat16")
