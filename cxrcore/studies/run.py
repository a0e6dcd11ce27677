"""Running a study: each fold into a folder of its own, then the audit and the report."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from cxrcore.datasets.folds import Fold
from cxrcore.datasets.model import Sample
from cxrcore.errors import CxrError
from cxrcore.files import replacing
from cxrcore.inference.answers import Answer
from cxrcore.inference.bundle import CARD, read_card, write_card
from cxrcore.inference.card import Card
from cxrcore.metrics.predictions import Prediction, read_predictions, to_table, write_predictions
from cxrcore.metrics.typical import place_boxes, typical_boxes
from cxrcore.progress import OnProgress, Progress, silent
from cxrcore.registry import get_plugin
from cxrcore.studies import audit as auditing
from cxrcore.studies.plan import Study
from cxrcore.studies.report import build_report, card_results, render_report

CHECKPOINT = "checkpoint.safetensors"
PREDICTIONS = "predictions.csv"
EXTERNAL = "external.csv"
STUDY = "study.json"


def blank_card(study: Study) -> Card:
    return Card(
        name=study.recipe.model,
        version="",
        task=study.task,
        classes=study.classes,
        box_classes=study.box_classes,
        recipe=study.recipe,
        min_confidence=get_plugin(study.recipe.model).min_confidence,
        versions=study.versions,
    )


def run_fold(study: Study, number: int, folder: Path, on_progress: OnProgress = silent) -> None:
    """Makes `folder` a model bundle with the fold's predictions, going on from its checkpoint.

    The card is written last, so a folder that has one is complete.
    """
    if (folder / CARD).exists():
        return
    from cxrcore.training.fit import fit_bundle  # torch takes seconds to import

    folder.mkdir(parents=True, exist_ok=True)
    fold = next(fold for fold in study.folds if fold.number == number)
    samples = (*study.samples, *(study.external if number else ()))
    tested = (*fold.test, *range(len(study.samples), len(samples)))
    card, answers = fit_bundle(
        blank_card(study),
        samples,
        Fold(number, fold.train, fold.validation, tested),
        folder / CHECKPOINT,
        on_progress,
    )
    predictions = _predictions(samples, fold, tested, answers)
    inside, outside = predictions[: len(fold.test)], predictions[len(fold.test) :]
    for name, part in ((PREDICTIONS, inside), (EXTERNAL, outside)):
        if part:
            write_predictions(to_table(part, chest_boxes=study.recipe.chest_boxes), folder / name)
    write_card(folder, card)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def finish_study(
    study: Study,
    predictions: pd.DataFrame | None,
    external: pd.DataFrame | None,
    bundles: Sequence[Path] = (),
    on_progress: OnProgress = silent,
    audit: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """The report. Its results, audit and limits also go on the bundles' cards."""
    if audit is None:
        audit = auditing.audit(study.samples, study.test_folds or None, on_progress)
    report = build_report(study, predictions, audit, external)
    results = card_results(report)
    findings = {"results": results, "audit": report["audit"], "limits": tuple(report["limits"])}
    for bundle in bundles:
        write_card(bundle, read_card(bundle).model_copy(update=findings))
    return report


def run_study(study: Study, out: Path | str, on_progress: OnProgress = silent) -> dict[str, Any]:
    """Everything, into `out`. Run again, it goes on from where it stopped."""
    out = Path(out)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0):
            return _run(_freeze(study, out), out, on_progress)
    except Timeout:
        raise CxrError(f"Another run is writing to {out}. Wait, or choose a new folder.") from None


def _freeze(study: Study, out: Path) -> Study:
    """Records a new study, or takes up the one in `out` if it is the same."""
    recorded = (out / STUDY).exists()
    if not recorded and any(not path.name.startswith(".") for path in out.iterdir()):
        raise CxrError(f"{out} holds other files. Choose an empty or new folder.")
    if not recorded or not any(out.glob("*/*")):  # a run that never began may be corrected
        with replacing(out / STUDY) as draft:
            draft.write_text(study.to_json())
        return study
    files = {sample.sha256: sample.file for sample in (*study.samples, *study.external)}
    stored = Study.from_json((out / STUDY).read_bytes(), lambda hash_: files.get(hash_, out))
    recipe = stored.recipe.model_copy(update={"device": study.recipe.device})
    changed = [name for name, value in recipe if value != getattr(study.recipe, name)]
    if _contents(stored) != _contents(study):
        changed.append("images or labels")
    if changed:
        raise CxrError(
            f"{out} holds a run with other {', '.join(changed)}. Repeat its command to resume "
            "it, or choose a new folder."
        )
    return replace(stored, recipe=recipe)


def _contents(study: Study) -> list[object]:
    return [
        [(s.sha256, s.labels, s.boxes) for s in part] for part in (study.samples, study.external)
    ]


def _run(study: Study, out: Path, on_progress: OnProgress) -> dict[str, Any]:
    folders = [out / (f"fold-{f.number}" if f.number else "final") for f in study.folds]
    for fold, folder in zip(study.folds, folders, strict=True):
        title = f"Fold {fold.number} of {len(study.test_folds)}" if fold.number else "Final model"
        run_fold(study, fold.number, folder, _titled(title, on_progress))
    predictions, external = (_pool(folders, out / name) for name in (PREDICTIONS, EXTERNAL))
    report = finish_study(study, predictions, external, folders, on_progress)
    with replacing(out / "report.json") as draft:
        draft.write_text(json.dumps(report, indent=2, allow_nan=False))
    with replacing(out / "report.html") as draft:
        draft.write_text(render_report(report, predictions), encoding="utf-8")
    return report


def _titled(title: str, on_progress: OnProgress) -> OnProgress:
    def report(progress: Progress) -> None:
        on_progress(replace(progress, stage=f"{title}: {progress.stage.lower()}"))

    return report


def _pool(folders: Sequence[Path], path: Path) -> pd.DataFrame | None:
    """Joins the folds' tables of this name."""
    tables = [read_predictions(f / path.name) for f in folders if (f / path.name).exists()]
    if not tables:
        return None
    table = pd.concat(tables, ignore_index=True)
    with replacing(path) as draft:
        write_predictions(table, draft)
    return table


def _predictions(
    samples: Sequence[Sample], fold: Fold, tested: Sequence[int], answers: Sequence[Answer]
) -> list[Prediction]:
    typical = typical_boxes([samples[row] for row in fold.train])
    return [
        Prediction(
            sample=samples[row],
            fold=fold.number,
            predicted=found.label,
            probabilities=found.probabilities,
            unclear=found.unclear,
            boxes=found.boxes,
            typical_boxes=place_boxes(typical, samples[row]),
        )
        for row, found in zip(tested, answers, strict=True)
    ]
