"""Everything that is computed from stored predictions."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


def score(table: "DataFrame") -> dict[str, Any]:
    """Every metric of a table of predictions, ready for JSON. An undefined value is None."""
    from cxrcore.metrics.summary import summarise  # pandas and scipy are slow to import

    return summarise(table)
