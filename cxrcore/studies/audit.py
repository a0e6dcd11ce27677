"""Whether a score on this data can be believed.

The rule: a class has a shortcut when a probe that cannot see the lungs tells it from the rest
with an AUC of at least 0.90 on unseen patients, and that is three standard errors above chance.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cxrcore.datasets.folds import Fold, linked_groups
from cxrcore.datasets.model import Sample
from cxrcore.errors import CxrError
from cxrcore.metrics.intervals import Bootstrap, interval, number
from cxrcore.metrics.ranking import areas
from cxrcore.progress import OnProgress, Progress, silent
from cxrcore.studies.leakage import explain_leakage, find_leakage
from cxrcore.studies.probes import describe, held_out_scores
from cxrcore.studies.wording import PROBE_NAMES, listed

SHORTCUT_AUC = 0.90  # high, because the rim can hold the bases of the lungs
STANDARD_ERRORS = 3
_MOST_IN_CLASS = 600  # more would slow the probes without changing their verdict
_FOLDS = 5


def audit(
    samples: Sequence[Sample], folds: Sequence[Fold] | None = None, on_progress: OnProgress = silent
) -> dict[str, Any]:
    """The probes use these folds if they are by patient, and otherwise make their own."""
    folds = [fold for fold in folds or () if fold.test]
    classes = sorted({label for sample in samples for label in sample.labels})
    if not classes:
        raise CxrError("No image has a label. Put images in class folders, or add a label table.")
    groups = linked_groups(samples)
    leakage = find_leakage(samples, groups, folds)
    shown = np.array([[name in sample.labels for name in classes] for sample in samples])
    fold = _patient_folds(samples, shown, groups, [] if leakage["leaked_images"] else folds)

    chosen = _choose(shown)
    features = describe([samples[at] for at in chosen], on_progress)
    patients = np.array(groups)[chosen]
    bootstrap = Bootstrap(patients)
    aucs: dict[str, dict[str, np.ndarray]] = {name: {} for name in classes}
    for done, (probe, values) in enumerate(features.items()):
        on_progress(Progress("Probing for shortcuts", done, len(features)))
        if len(classes) > 1 and (values != values[0]).any():
            scores = held_out_scores(values, shown[chosen], fold[chosen])
            for at, name in enumerate(classes):
                aucs[name][probe], _ = areas(shown[chosen, at], scores[:, at], bootstrap)

    verdicts = {
        name: {"images": int(shown[:, at].sum()), **_judge(aucs[name], shown[chosen, at], patients)}
        for at, name in enumerate(classes)
    }
    return {
        "shortcut": any(verdict["shortcut"] for verdict in verdicts.values()),
        "complete": all(verdict["bar"] for verdict in verdicts.values()),
        "verdict": _verdict(verdicts),
        "shortcut_auc": SHORTCUT_AUC,
        "images": len(samples),
        "probed_images": len(chosen),
        "classes": verdicts,
        "leakage": leakage,
        "findings": explain_leakage(leakage),
    }


def _patient_folds(
    samples: Sequence[Sample], shown: np.ndarray, groups: Sequence[int], given: Sequence[Fold]
) -> np.ndarray:
    """Each image's fold. Unlike training, an audit must cope with rare and mixed classes."""
    fold = np.zeros(len(samples), int)
    for one in given:
        fold[list(one.test)] = one.number
    by_source = len({(s.source, n) for s, n in zip(samples, fold, strict=True)}) == len(
        {sample.source for sample in samples}
    )
    if fold.all() and not by_source:
        return fold
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    rarest = (shown / shown.sum(axis=0)).argmax(axis=1)[first]
    order = np.lexsort((np.random.default_rng(0).random(len(first)), rarest))
    return (np.argsort(order) % _FOLDS)[group]


def _choose(shown: np.ndarray) -> np.ndarray:
    order = np.random.default_rng(0).permutation(len(shown))
    return np.unique(np.concatenate([order[own[order]][:_MOST_IN_CLASS] for own in shown.T]))


def _judge(
    aucs: dict[str, np.ndarray], positive: np.ndarray, patients: np.ndarray
) -> dict[str, Any]:
    ours, theirs = len(set(patients[positive])), len(set(patients[~positive]))
    # Mann and Whitney's standard error when there is no effect, counting patients, not images.
    error = np.sqrt((ours + theirs + 1) / (12 * ours * theirs)) if theirs else np.inf
    bar = max(SHORTCUT_AUC, 0.5 + STANDARD_ERRORS * float(error))
    flagged = [probe for probe, draws in aucs.items() if draws[0] >= bar]
    return {
        "shortcut": bool(flagged),
        "probes": flagged,
        "bar": bar if bar <= 1 else None,  # None: too few patients for any AUC to count
        **{probe: number(aucs[probe][0]) if probe in aucs else None for probe in PROBE_NAMES},
        "intervals": {probe: interval(draws) for probe, draws in aucs.items()},
    }


def _verdict(classes: dict[str, dict[str, Any]]) -> str:
    if len(classes) == 1:
        return "There is only one class, so nothing could tell it from another."
    sentences = [
        f"{name} can be told without the lungs, from "
        + listed([f"{PROBE_NAMES[probe]} (AUC {own[probe]:.2f})" for probe in own["probes"]], "or")
        + "."
        for name, own in classes.items()
        if own["shortcut"]
    ]
    untested = [name for name, own in classes.items() if own["bar"] is None]
    if sentences:
        sentences.append(
            "A model can score well here by learning where images came from, and then fail "
            "elsewhere. Take every class from the same sources, and test on another hospital's "
            "images."
        )
    elif len(untested) < len(classes):
        best = max(own[probe] or 0.5 for own in classes.values() for probe in PROBE_NAMES)
        sentences.append(
            "The source, the file properties and the outer rim give no class away (their best "
            f"AUC is {best:.2f}). Only a test on another hospital's images can rule out "
            "other shortcuts."
        )
    if untested:
        sentences.append(f"There are too few patients to audit {listed(untested)}.")
    return " ".join(sentences)
