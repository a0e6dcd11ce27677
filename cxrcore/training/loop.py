"""The one training loop."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import update_bn

from cxrcore.devices import mixed_precision
from cxrcore.errors import CxrError
from cxrcore.network import Network, Targets
from cxrcore.parallel import batched
from cxrcore.progress import OnProgress, Progress
from cxrcore.training.augment import View
from cxrcore.training.checkpoint import TrainingState, learned
from cxrcore.training.feed import Feed
from cxrcore.training.graphs import Replay
from cxrcore.training.optimizers import create_optimizer, learning_rate
from cxrcore.training.sampling import draw_epoch, draw_sides

MAX_GRADIENT_NORM = 10.0


class Trainer:
    def __init__(self, network: Network, feed: Feed, on_progress: OnProgress) -> None:
        self.network, self.feed, self.recipe, self._report = network, feed, feed.recipe, on_progress
        self.state = TrainingState(network, create_optimizer(network, self.recipe))
        self._trained = [w for w in network.parameters() if w.requires_grad]
        self._epochs = self.recipe.epochs if self._trained else 1
        # Images in one pass. It halves when memory runs out, and gradients then accumulate.
        self._at_once = self.recipe.batch_size
        replayed = network.capturable and feed.device.type == "cuda" and not self.recipe.freeze
        self._replay = Replay(network) if replayed else None

    def fit(self, validation: Sequence[int], checkpoint: Path) -> None:
        state = self.state
        if checkpoint.exists():
            state.load(checkpoint)
        next_save = 0.0
        while not self._finished():
            epoch, started = len(state.history), time.monotonic()
            train_loss, steps = self.train_epoch(epoch) if self._trained else self._solve()
            if not math.isfinite(train_loss):
                raise CxrError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")
            figures = {
                "epoch": epoch + 1,
                "train_loss": train_loss,
                "validation_loss": self._mean_loss(validation),
                "seconds": time.monotonic() - started,
            }
            state.history.append(figures)
            if self.recipe.patience and self._best_epoch() == epoch:
                state.best = {name: w.clone() for name, w in learned(self.network).items()}
            if (now := time.monotonic()) >= next_save:
                state.save(checkpoint)
                next_save = now + 20 * (time.monotonic() - now)  # at most 5% of the time
            total = self._epochs * steps
            self._report(Progress("Training", (epoch + 1) * steps, total, figures))
        self.network.load_state_dict(state.best, strict=False)

    def train_epoch(self, epoch: int) -> tuple[float, int]:
        """The mean loss, and the number of steps."""
        # Seeded by the epoch, so that a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([self.recipe.seed, epoch])
        torch.manual_seed(rng.integers(2**31))
        batches = draw_epoch(self.feed.training, self.feed.labels, self.recipe, rng)
        sides = draw_sides(len(batches), self.recipe, rng)
        steps, losses = self._epochs * len(batches), []
        self.network.train()
        if epoch == 0 and self.network.stem is None:
            # Batch norm's statistics start at 0 and 1, which a short run is too short to forget.
            update_bn([self.feed.batch(batches[0][:8], np.random.default_rng(0))], self.network)
        for step, (views, side) in enumerate(
            zip(batches, sides, strict=True), epoch * len(batches)
        ):
            self._report(Progress("Training", step, steps))
            for group in self.state.optimizer.param_groups:
                group["lr"] = learning_rate(self.recipe, step, steps)
            losses.append(self._backward(views, side, rng))
            torch.nn.utils.clip_grad_norm_(self._trained, MAX_GRADIENT_NORM, foreach=True)
            self.state.optimizer.step()
        return torch.stack(losses).mean().item(), len(batches)

    def outputs(self, rows: Sequence[int]) -> Iterator[np.ndarray]:
        """The network's decoded output for each sample, at full precision."""
        for inputs, _ in self._plain_batches(rows):
            with torch.no_grad():
                decoded = self.network.decode(self.network(inputs))
            yield from decoded.float().cpu().numpy()

    def _solve(self) -> tuple[float, int]:
        views, rng = self.feed.every_view(), np.random.default_rng(self.recipe.seed)

        def batches() -> Iterator[tuple[Tensor, Targets]]:
            for done, part in enumerate(batched(views, 256)):
                self._report(Progress("Training", done * 256, len(views)))
                yield self.feed.batch(part, rng)

        with torch.no_grad():
            self.network.solve(batches)
        return self._mean_loss([view.sample for view in self.feed.training]), 1

    def _backward(self, views: list[View], side: int, rng: np.random.Generator) -> Tensor:
        while True:
            self.state.optimizer.zero_grad()
            try:
                shares = []
                for part in batched(views, self._at_once):
                    share = self._loss(*self.feed.batch(part, rng, side)) * len(part) / len(views)
                    share.backward()
                    shares.append(share.detach())
                return torch.stack(shares).sum()
            except torch.OutOfMemoryError:
                if self._at_once == 1:
                    raise CxrError("One image fills the GPU's memory. Lower image_size.") from None
                # Graphs hold memory of their own, and their gradients cannot accumulate.
                self._replay, self._at_once = None, math.ceil(self._at_once / 2)

    def _loss(self, inputs: Tensor, targets: Targets) -> Tensor:
        with mixed_precision(self.feed.device):
            forward = self._replay if self._replay and self.network.training else self.network
            return self.network.loss(forward(inputs), targets)

    @torch.no_grad()
    def _mean_loss(self, rows: Sequence[int]) -> float:
        losses = [self._loss(*batch) * len(batch[0]) for batch in self._plain_batches(rows)]
        return torch.stack(losses).sum().nan_to_num(1e9, 1e9).item() / len(rows)

    def _plain_batches(self, rows: Sequence[int]) -> Iterator[tuple[Tensor, Targets]]:
        self.network.eval()
        unused = np.random.default_rng(0)
        for part in batched(rows, self._at_once):
            yield self.feed.batch([View(row) for row in part], unused)

    def _best_epoch(self) -> int:
        return int(np.argmin([row["validation_loss"] for row in self.state.history]))

    def _finished(self) -> bool:
        done, patience = len(self.state.history), self.recipe.patience
        stalled = bool(done and patience) and done - 1 - self._best_epoch() >= patience
        return stalled or done >= self._epochs
