"""The table of predictions, one row an image, from which every metric and figure is derived."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cxrcore.datasets.labels import class_key, is_blank
from cxrcore.datasets.model import Box, Sample
from cxrcore.errors import CxrError
from cxrcore.files import replacing
from cxrcore.tables import Readable, header_key, numbers, read_table, write_table

PROBABILITY = "p_"  # starts the name of each class's column
BOX_COLUMNS = ("true_boxes", "boxes", "typical_boxes")
MOST_CLASSES = 100

_COLUMNS = (
    *("image", "patient", "fold", "truth", "predicted", "confidence", "unclear"),
    *("source", "view", "sex", "age", "sha256", "findings", *BOX_COLUMNS),
)


@dataclass(frozen=True)
class Prediction:
    sample: Sample
    fold: int
    predicted: str
    probabilities: Mapping[str, float]
    unclear: bool
    boxes: Sequence[Box] = ()
    typical_boxes: Sequence[Box] = ()


def to_table(predictions: Iterable[Prediction], *, chest_boxes: bool = False) -> pd.DataFrame:
    """A model trained on `chest_boxes` locates nothing, so its boxes are left out, unscored."""
    table = pd.DataFrame(map(_row, predictions))
    if len(table) and (chest_boxes or (table["boxes"] == "[]").all()):
        return table.drop(columns=[*BOX_COLUMNS, "findings"])
    return table


def _row(prediction: Prediction) -> dict[str, Any]:
    sample, predicted = prediction.sample, prediction.predicted
    return {
        "image": sample.name,
        "patient": sample.patient,
        "fold": prediction.fold,
        # An image with several findings is diagnosed rightly by any of them.
        "truth": predicted if predicted in sample.labels else sample.labels[0],
        "predicted": predicted,
        "confidence": prediction.probabilities.get(predicted, np.nan),
        "unclear": prediction.unclear,
        **{PROBABILITY + name: p for name, p in prediction.probabilities.items()},
        "source": sample.source,
        "view": sample.view,
        "sex": sample.sex,
        "age": np.nan if sample.age is None else float(sample.age),
        "sha256": sample.sha256,
        "findings": _json(sample.labels),
        "true_boxes": _write_boxes(sample.boxes),
        "boxes": _write_boxes(prediction.boxes),
        "typical_boxes": _write_boxes(prediction.typical_boxes),
    }


def write_predictions(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(write_table(table).encode())


def read_predictions(file: Readable | bytes) -> pd.DataFrame:
    """Ours, or any table with the columns `truth` and `predicted`."""
    table = read_table(file)
    known = {header_key(name): name for name in _COLUMNS}
    table.columns = [
        known.get(header_key(name), re.sub("^[pP][_ ]", PROBABILITY, name))
        for name in table.columns
    ]
    if table.columns.has_duplicates:
        raise CxrError(f"Two columns mean “{table.columns[table.columns.duplicated()][0]}”.")
    for name in ("truth", "predicted"):
        if name not in table:
            found = ", ".join(table.columns[:12])
            raise CxrError(f"The table has no column “{name}”. Its columns are: {found}.")
        _require(table[name], table[name] != "", "a class. Fill it in or remove the row")
    # R writes NA for a missing truth. It is only a class if the model knows it too.
    answers = {*table["predicted"].unique(), *probability_columns(table.columns)}
    missing = [name for name in table["truth"].unique() if is_blank(name) and name not in answers]
    _require(table["truth"], ~table["truth"].isin(missing), "a class. Remove unlabelled rows")
    table = _with_one_spelling(table)
    if len(classes_of(table)) > MOST_CLASSES:
        raise CxrError(f"There are over {MOST_CLASSES} classes. Truth and predicted must be names.")
    for name in probability_columns(table.columns).values():
        values = numbers(table[[name]])[name]
        _require(table[name], values.between(0, 1), "a probability from 0 to 1")
        table[name] = values
    for name in table.columns.intersection(["confidence", "age"]):
        table[name] = numbers(table[[name]])[name]
    if "fold" in table and (folds := numbers(table[["fold"]])["fold"]).mod(1).eq(0).all():
        table["fold"] = folds.astype(int)
    if "unclear" in table:
        table["unclear"] = table["unclear"].str.lower().isin(["true", "yes", "1"])
    return table.reset_index(drop=True)


def _require(cells: pd.Series, good: pd.Series, wanted: str) -> None:
    if not good.all():
        line = good.idxmin()
        raise CxrError(f"Line {line}: {cells.name} is “{cells[line][:40]}”, but must be {wanted}.")


def _with_one_spelling(table: pd.DataFrame) -> pd.DataFrame:
    """A slip such as `Covid-19` for `COVID-19`, or `1.0` for `1`, must not count as an error."""

    def key(name: str) -> str:
        return class_key(name.removesuffix(".0"))

    columns = probability_columns(table.columns)
    used = pd.concat([table["truth"], table["predicted"]]).value_counts().index
    usual = {key(name): name for name in reversed(used)}
    if not set(table["predicted"].unique()) <= columns.keys():
        table = table.drop(columns=[c for name, c in columns.items() if key(name) not in usual])
        names = {c: PROBABILITY + usual.get(key(name), name) for name, c in columns.items()}
        table = table.rename(columns=names)
        columns = probability_columns(table.columns)
    usual |= {key(name): name for name in columns}
    names = {name: name if name in columns else usual[key(name)] for name in used}
    return table.assign(truth=table["truth"].map(names), predicted=table["predicted"].map(names))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _write_boxes(boxes: Iterable[Box]) -> str:
    return _json(
        [
            [box.label, *(round(float(at), 2) for at in box.xyxy)]
            + ([] if box.score is None else [round(float(box.score), 6)])
            for box in boxes
        ]
    )


def read_boxes(cell: str) -> list[Box]:
    """A cell is JSON: `[label, x_min, y_min, x_max, y_max]` a box, and its score if it has one."""
    try:
        return [
            Box(str(label), (float(x0), float(y0), float(x1), float(y1)), float(*p) if p else None)
            for label, x0, y0, x1, y1, *p in json.loads(cell or "[]")
        ]
    except (ValueError, TypeError):
        raise CxrError(
            f'“{cell[:40]}” is not a list of boxes such as [["Mass", 10, 20, 90, 80, 0.7]].'
        ) from None


def probability_columns(columns: Iterable[str]) -> dict[str, str]:
    """Class → column."""
    return {
        name.removeprefix(PROBABILITY): name for name in columns if name.startswith(PROBABILITY)
    }


def classes_of(table: pd.DataFrame) -> list[str]:
    names = {*table["truth"].unique(), *table["predicted"].unique()}
    return sorted(names | probability_columns(table.columns).keys())


def patients_of(table: pd.DataFrame) -> np.ndarray:
    """An image with no patient is its own."""
    alone = "\t" + table.get("image", pd.Series(range(len(table)), table.index)).astype(str)
    return table.get("patient", alone).where(lambda patient: patient != "", alone).to_numpy()


def positions(names: pd.Series, classes: Sequence[str]) -> np.ndarray:
    return pd.Index(classes).get_indexer(names)


def class_scores(table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each class that has probabilities, which images show it, and those probabilities."""
    for name, column in probability_columns(table.columns).items():
        positive = table["truth"] == name
        if "findings" in table:
            positive |= table["findings"].str.contains(rf"[\[,]{re.escape(_json(name))}[,\]]")
        yield name, positive.to_numpy(), table[column].to_numpy(float)
