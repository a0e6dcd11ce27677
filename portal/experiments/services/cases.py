"""The images behind a result: finding them, explaining them, and commenting on them."""

import tempfile
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
from django.core.files.storage import default_storage
from django.http import Http404

from cxrcore.datasets.model import Box
from cxrcore.imaging import read_radiograph
from cxrcore.inference.heatmap import heat_map, heat_map_png
from cxrcore.inference.predictor import Predictor
from cxrcore.metrics.predictions import probability_columns, read_boxes
from cxrcore.tables import write_table
from portal import storage
from portal.datasets.models import Item
from portal.datasets.services import open_image
from portal.experiments.bundles import fetch_model
from portal.experiments.models import Comment, Evaluation, Results
from portal.experiments.stored import load_predictions, stored_file

FAINTEST_BOX = 0.1  # the table also keeps fainter boxes, for the curves

# One heat map at a time, so that browsing a gallery leaves the server cores for other work.
_explaining = threading.Lock()


@dataclass(frozen=True)
class Case:
    """One row of the predictions."""

    row: int
    image: str
    sha256: str
    patient: str
    fold: int
    truth: str
    predicted: str
    confidence: float
    unclear: bool
    probabilities: dict[str, float]
    true_boxes: list[Box]
    boxes: list[Box]

    @property
    def file_name(self) -> str:
        return self.image.rpartition("/")[2]


def find_rows(
    results: Results, show: str = "all", truth: str = "", predicted: str = ""
) -> list[int]:
    """The most confident first, since a confident error says most about a model."""
    table = load_predictions(results)
    if table is None:
        return []
    wanted = pd.Series(True, table.index)
    if truth:
        wanted &= table["truth"] == truth
    if predicted:
        wanted &= table["predicted"] == predicted
    if show == "errors":
        wanted &= table["truth"] != table["predicted"]
    elif show == "commented":
        wanted &= table.index.isin(set(results.comments.values_list("row", flat=True)))
    return table["confidence"][wanted].sort_values(ascending=False, kind="stable").index.tolist()


def get_case(results: Results, row: int) -> Case:
    table = load_predictions(results)
    if table is None or row >= len(table):
        raise Http404("There is no such prediction.")
    cells = table.iloc[row]
    boxes = sorted(read_boxes(cells.get("boxes", "")), key=lambda box: -(box.score or 0))
    deciding = next((box for box in boxes if box.label == cells["predicted"]), None)
    columns = probability_columns(table.columns)
    return Case(
        row=row,
        image=cells["image"],
        sha256=cells["sha256"],
        patient=cells["patient"],
        fold=int(cells["fold"]),
        truth=cells["truth"],
        predicted=cells["predicted"],
        confidence=float(cells["confidence"]),
        unclear=bool(cells["unclear"]),
        probabilities={name: float(cells[column]) for name, column in columns.items()},
        true_boxes=read_boxes(cells.get("true_boxes", "")),
        boxes=[box for box in boxes if box is deciding or (box.score or 0) >= FAINTEST_BOX],
    )


def item_of(results: Results, case: Case) -> Item | None:
    """The image in its dataset, if that still has it."""
    items = Item.objects.filter(dataset=results.owner.dataset_id, image__sha256=case.sha256)
    return items.filter(name=case.image).first()


def explain(results: Results, case: Case) -> bytes:
    """The heat map of the model that made this prediction, as a PNG."""
    stored = stored_file(results, f"heat-maps/{case.row}.png")
    if not default_storage.exists(stored.key):
        owner = results.owner
        if isinstance(owner, Evaluation):
            prefix = owner.bundle.prefix
        else:
            prefix = owner.folds.get(number=case.fold).output
        radiograph = read_radiograph(open_image(results.project, case.sha256))
        with _explaining:
            predictor, _folder = _open_model(prefix)
            heat = heat_map(predictor, radiograph, case.predicted)
        storage.put(stored.key, heat_map_png(heat))
    return stored.read_bytes()


@lru_cache(maxsize=3)
def _open_model(prefix: str) -> tuple[Predictor, Any]:
    """With its folder, which is removed once the model leaves this cache."""
    folder = tempfile.TemporaryDirectory()
    fetch_model(prefix, Path(folder.name))
    return Predictor(Path(folder.name)), folder


def add_comment(results: Results, case: Case, user: Any, text: str) -> Comment:
    return results.comments.create(row=case.row, user=user, text=text)


def comments_csv(results: Results) -> str:
    """Each comment beside the prediction that it is about."""
    columns = ["image", "patient", "truth", "predicted", "confidence"]
    rows = []
    for comment in results.comments.select_related("user").order_by("row", "pk"):
        case = get_case(results, comment.row)
        rows.append([*(getattr(case, name) for name in columns), comment.author, comment.text])
    return write_table(pd.DataFrame(rows, columns=[*columns, "reader", "comment"]))
