"""Results by source, view, sex and age."""

from typing import Any

import numpy as np
import pandas as pd

from cxrcore.datasets.labels import spellings
from cxrcore.metrics.intervals import Bootstrap, interval, number, ratio
from cxrcore.metrics.predictions import positions

_AGES = {"under 18": 0, "18 to 39": 18, "40 to 59": 40, "60 to 79": 60, "80 and over": 80}
_MOST_GROUPS = 12
UNKNOWN = "unknown"


def groupings(table: pd.DataFrame) -> dict[str, pd.Categorical]:
    """Each field that the table has, as a few named groups."""
    found = {}
    for field in ("source", "view", "sex", "age"):
        if field not in table:
            continue
        if field == "age":
            bands = pd.cut(table[field], [*_AGES.values(), np.inf], right=False, labels=[*_AGES])
            values, order = bands.astype(object).fillna(UNKNOWN), [*_AGES]
        else:
            values = table[field].map(spellings(table[field].tolist()))
            order = sorted(set(values.value_counts().index[:_MOST_GROUPS]) - {""})
            values = values.where(values.isin([*order, ""]), "other").replace("", UNKNOWN)
        groups = pd.Categorical(values, dict.fromkeys([*order, "other", UNKNOWN]))
        found[field] = groups.remove_unused_categories()
    return found


def subgroups(table: pd.DataFrame, classes: list[str], bootstrap: Bootstrap) -> dict[str, Any]:
    right = (table["truth"] == table["predicted"]).to_numpy()
    truth = positions(table["truth"], classes)
    results = {}
    for field, groups in groupings(table).items():
        size, codes = len(groups.categories), groups.codes.astype(int)
        if size < 2:
            continue
        accuracy = bootstrap.share(right, codes, size)
        support, found = np.zeros((2, size, len(classes)))
        np.add.at(support, (codes, truth), 1)
        np.add.at(found, (codes, truth), right)
        results[field] = [
            {
                "group": group,
                "images": int(support[at].sum()),
                "accuracy": number(accuracy[0, at]),
                "interval": interval(accuracy[:, at]),
                "support": dict(zip(classes, map(int, support[at]), strict=True)),
                "sensitivity": dict(
                    zip(classes, map(number, ratio(found[at], support[at])), strict=True)
                ),
            }
            for at, group in enumerate(groups.categories)
        ]
    return results
