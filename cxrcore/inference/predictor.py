"""File in, result out. The CLI, the portal, REST and DICOM all answer through here."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from cxrcore.datasets.model import ImageFile, Sample
from cxrcore.errors import CxrError
from cxrcore.imaging import Radiograph, read_radiograph
from cxrcore.inference.answers import answer, calibrate, evidence
from cxrcore.inference.bundle import read_card
from cxrcore.inference.card import Card, ModelName, Result
from cxrcore.inference.gate import ChestGate, gate_view
from cxrcore.inference.preprocess import Prepared, prepare
from cxrcore.parallel import batched, thread_map
from cxrcore.progress import OnProgress, Progress, silent

if TYPE_CHECKING:
    from cxrcore.metrics.predictions import Prediction

Source = bytes | str | ImageFile | Radiograph


class Engine(Protocol):
    batch_size: int

    def run(self, inputs: np.ndarray, in_parallel: bool = False) -> np.ndarray: ...


class Predictor:
    """A model bundle, ready to answer. One may be shared between threads."""

    def __init__(self, folder: Path | str, card: Card | None = None, device: str = "cpu") -> None:
        self.folder = Path(folder)
        self.card = card or read_card(self.folder)
        self._name = ModelName(
            name=self.card.name, version=self.card.version, limits=self.card.limits
        )
        try:
            self._gate = ChestGate.load(self.folder)
            self._engine = _open_engine(self.folder, self.card, device)
        except CxrError:
            raise
        except Exception as error:  # each file format's reader raises its own kind
            raise CxrError(f"{folder} has a missing or damaged file. Copy it again.") from error

    def predict(
        self,
        source: Source,
        name: str = "",
        *,
        min_score: float | None = None,
        in_parallel: bool = False,
    ) -> Result:
        """A file that cannot be read, or is no frontal chest, gives a result that says so.

        A server sets `in_parallel` while other calls run, so that each takes one core.
        """
        name = name or (str(source) if isinstance(source, str | Path) else "")
        return self._predict([(name, source)], min_score, in_parallel)[0]

    def predict_many(
        self, files: Iterable[tuple[str, Source]], *, min_score: float | None = None
    ) -> Iterator[Result]:
        """Results in the order given. Some threads decode while others run the network."""
        batches = batched(files, self._engine.batch_size)
        for results in thread_map(lambda batch: self._predict(batch, min_score, True), batches):
            yield from results

    def score_samples(
        self, samples: Sequence[Sample], fold: int = 0, on_progress: OnProgress = silent
    ) -> "list[Prediction]":
        """An answer for every sample, as in cross-validation: none is turned away."""
        from cxrcore.metrics.predictions import Prediction

        def score(batch: Sequence[Sample]) -> Iterable[Prediction]:
            inputs = [self.prepare(read_radiograph(sample.file)) for sample in batch]
            outputs = self._engine.run(np.stack([one.pixels for one in inputs]), True)
            answers = [
                answer(self.card, o, i.frame, 0) for o, i in zip(outputs, inputs, strict=True)
            ]
            return [
                Prediction(sample, fold, a.label, a.probabilities, a.unclear, a.boxes)
                for sample, a in zip(batch, answers, strict=True)
            ]

        predictions: list[Prediction] = []
        for scored in thread_map(score, batched(samples, self._engine.batch_size)):
            predictions += scored
            on_progress(Progress("Predicting", len(predictions), len(samples)))
        return predictions

    def prepare(self, radiograph: Radiograph) -> Prepared:
        return prepare(radiograph.display(), self.card.recipe)

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        """For prepared pixels, [images, side, side]."""
        batches = batched(pixels, self._engine.batch_size)
        outputs = thread_map(lambda batch: self._engine.run(np.stack(batch), True), batches)
        logits = [evidence(self.card, output) for batch in outputs for output in batch]
        return calibrate(self.card, np.stack(logits))

    def _predict(
        self, files: Sequence[tuple[str, Source]], min_score: float | None, in_parallel: bool
    ) -> list[Result]:
        opened = [self._open(name, source) for name, source in files]
        accepted = [(result, prepared) for result, prepared in opened if prepared]
        if accepted:
            outputs = self._engine.run(np.stack([p.pixels for _, p in accepted]), in_parallel)
            floor = self.card.min_confidence if min_score is None else min_score
            for (result, prepared), output in zip(accepted, outputs, strict=True):
                found = answer(self.card, output, prepared.frame, floor)
                result.label, result.unclear, result.probabilities, result.boxes = found
        return [result for result, _ in opened]

    def _open(self, name: str, source: Source) -> tuple[Result, Prepared | None]:
        """The result so far, and the network's input unless the result is already final."""
        source = Path(source) if isinstance(source, str) else source
        try:
            radiograph = source if isinstance(source, Radiograph) else read_radiograph(source)
        except (CxrError, OSError) as error:
            return Result(file=name, status="error", reason=str(error), model=self._name), None
        display = radiograph.display()
        verdict = self._gate.check(radiograph, gate_view(display))
        if reason := verdict.reason:
            return Result(file=name, status="rejected", reason=reason, model=self._name), None
        warnings = [verdict.warning] if verdict.warning else []
        result = Result(file=name, status="ok", warnings=warnings, model=self._name)
        return result, prepare(display, self.card.recipe)


def _open_engine(folder: Path, card: Card, device: str) -> Engine:
    # Each runtime is slow to import, and only one is needed.
    if device == "cpu" and card.compiled != "none":
        from cxrcore.inference.compiled import CompiledEngine

        return CompiledEngine.open(folder, card.compiled)
    from cxrcore.inference.eager import EagerEngine

    return EagerEngine(folder, card, device)
