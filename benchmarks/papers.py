"""Which studies stand beside each paper's claims."""

from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.studies import DARKCOVIDNET, KERMANY, Case

FOLDS_ONLY = "final=false"  # nothing here is served


class Task(NamedTuple):
    name: str  # as a plugin names the measure of its claim
    measure: tuple[str, ...]  # where it is among the metrics
    cases: list[Case]
    merge: Mapping[str, str] = {}  # classes joined after training


def _both_splits(*cases: Case) -> list[Case]:
    return [case.but(split=split) for case in cases for split in ("image", "patient")]


def _published(case: Case) -> Case:
    return case.but(preset="paper", split="image")


NINE = Case("nine", ("nih", "covid-lesions"), "timm-detector").but(FOLDS_ONLY)
YOLOV1 = NINE.but(model="yolov1")
_A = [_published(YOLOV1), *_both_splits(YOLOV1, NINE)]

_FOUR = Case("four", ("kermany", "cohen")).but(
    FOLDS_ONLY, "classes=normal,bacterial,viral,COVID-19"
)
_YOLOV3 = _FOUR.but("folds=2", model="yolov3")
_B = [
    _published(_FOUR.but(model="yolov3")),
    *_both_splits(_YOLOV3),
    _YOLOV3.but(model="faster-rcnn"),
    *_both_splits(_FOUR),
]

_MODIFIED, _ORIGINAL, _CNN10 = (
    DARKCOVIDNET.but(FOLDS_ONLY, model=model)
    for model in ("darkcovidnet-modified", "darkcovidnet", "cnn10")
)
_C = [
    *_both_splits(_published(_MODIFIED), _MODIFIED),
    _published(_ORIGINAL),
    *_both_splits(_ORIGINAL, DARKCOVIDNET),
]
_TWO = [
    case.but("classes=Covid-19,No_findings", task="two")
    for case in _both_splits(_MODIFIED, _ORIGINAL, DARKCOVIDNET.but(FOLDS_ONLY))
]
_D = [_published(_CNN10), *_both_splits(_CNN10, DARKCOVIDNET)]

_OVERALL = ("accuracy",)
_THREE, _PAIR = "Overall accuracy, three classes", "Overall accuracy, two classes"
_REST = "Overall accuracy, COVID-19 against the rest"
PAPERS = {
    "Paper A": [
        Task(
            "Top box true at IoU 0.45 and confidence 0.10, nine classes",
            ("detection", "paper_a"),
            _A,
        ),
    ],
    "Paper B": [
        Task("Overall accuracy, four classes", _OVERALL, _B),
        Task(_THREE, _OVERALL, _B, dict.fromkeys(("bacterial", "viral"), "pneumonia")),
        Task(_REST, _OVERALL, _B, dict.fromkeys(("bacterial", "viral", "No finding"), "other")),
        Task("Overall accuracy, Kermany's images alone", _OVERALL, [KERMANY]),
    ],
    "Paper C": [Task(_THREE, _OVERALL, _C), Task(_PAIR, _OVERALL, _TWO)],
    "Paper D": [
        Task("Mean one-against-rest accuracy, three classes", ("macro", "accuracy"), _D),
    ],
}
