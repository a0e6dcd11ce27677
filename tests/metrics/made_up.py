"""Seeded predictions that need no model and no image."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cxrcore.datasets.model import Box, Dataset, Sample
from cxrcore.metrics.predictions import Prediction, to_table
from cxrcore.metrics.typical import place_boxes, typical_boxes
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import plan_study

CLASSES = ("COVID-19", "No finding", "Pneumonia")


def sample(at, *labels, **fields):
    usual = {"name": f"{at}.png", "sha256": f"{at:064x}", "patient": f"patient-{at // 2}"}
    return Sample(file=Path(), width=100, height=100, labels=labels, **usual | fields)


def dataset(count=60, classes=CLASSES):
    return Dataset(tuple(sample(at, classes[at // 2 % len(classes)]) for at in range(count)))


def answers(count=300, classes=CLASSES, skill=1.5, seed=0, digits=6):
    """Two images a patient. The images and folds do not depend on the seed or the skill."""
    facts, noise = np.random.default_rng(99), np.random.default_rng(seed)
    truths = facts.choice(len(classes), count // 2 + 1).repeat(2)
    for at in range(count):
        odds = np.exp(noise.normal(size=len(classes)) + skill * np.eye(len(classes))[truths[at]])
        probabilities = dict(zip(classes, (odds / odds.sum()).round(digits).tolist(), strict=True))
        one = sample(
            at,
            classes[truths[at]],
            source=("north", "south")[at // 2 % 2],
            sex=("F", "M", "")[at // 2 % 3],
            age=float(facts.integers(5, 95)) if at % 7 else None,
        )
        predicted = max(probabilities, key=probabilities.get)
        yield Prediction(one, at // 2 % 5 + 1, predicted, probabilities, at % 20 == 0)


def classifier_table(*arguments, **options):
    return to_table(answers(*arguments, **options))


def detector_answers(count=120, classes=("Mass", "No finding", "Nodule"), seed=0):
    random = np.random.default_rng(seed)

    def anywhere():
        corner = random.uniform(0, 55, 2)
        return np.append(corner, corner + random.uniform(15, 45, 2))

    def box(label, corners, score=None):
        return Box(label, tuple(corners.round(2).tolist()), score and round(score, 2))

    findings = [name for name in classes if name != "No finding"]
    made = []
    for answer in answers(count, classes, seed=seed):
        label = answer.sample.labels[0]
        lesions = [anywhere() for _ in range(random.integers(1, 4) * (label in findings))]
        near = [lesion + random.normal(0, 3, 4).clip(-7, 7) for lesion in lesions * 2]
        boxes = [box(label, corners, random.uniform(0.05, 1)) for corners in near[1:]]
        boxes += [box(name, anywhere(), random.uniform(0.01, 0.6)) for name in findings]
        boxed = replace(answer.sample, boxes=tuple(box(label, lesion) for lesion in lesions))
        made.append(replace(answer, sample=boxed, boxes=boxes))
    typical = typical_boxes(answer.sample for answer in made)
    return [replace(one, typical_boxes=place_boxes(typical, one.sample)) for one in made]


def study(data=None, preset="default", **changes):
    recipe = get_plugin("darkcovidnet-modified").recipe(preset, **changes)
    return plan_study(data or dataset(), recipe)


def audited(classes=CLASSES):
    """An audit that found the first class in the rim."""
    quiet = {"images": 20, "bar": 0.9, "source": None, "file": None, "intervals": {"rim": None}}
    found = {name: quiet | {"shortcut": False, "probes": [], "rim": 0.5} for name in classes}
    found[classes[0]] |= {"shortcut": True, "probes": ["rim"], "rim": 0.99}
    verdict = {"shortcut": True, "complete": True, "verdict": f"{classes[0]} is in the rim."}
    return verdict | {"shortcut_auc": 0.9, "classes": found, "findings": []}
