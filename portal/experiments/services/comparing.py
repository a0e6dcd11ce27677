"""Experiments side by side."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from cxrcore.errors import CxrError
from cxrcore.studies import comparison
from portal.accounts.models import Project
from portal.experiments.models import Experiment, Results
from portal.experiments.stored import load_predictions, load_report

MOST_COMPARED = 10


def choose(project: Project, ids: Sequence[object]) -> list[Experiment]:
    """In the order given, since the first is the reference."""
    wanted = list(dict.fromkeys(map(str, ids)))
    if not 2 <= len(wanted) <= MOST_COMPARED:
        raise CxrError(f"Choose from 2 to {MOST_COMPARED} experiments to compare.")
    known = {str(pk): pk for pk in project.experiments.values_list("pk", flat=True)}
    if not known.keys() >= set(wanted):
        raise CxrError("One of these experiments is not in this project.")
    found = project.experiments.with_jobs().in_bulk([known[pk] for pk in wanted])
    return [found[known[pk]] for pk in wanted]


def compare(experiments: Sequence[Experiment]) -> dict[str, Any]:
    uses = Counter(experiment.name for experiment in experiments)
    entries = []
    for experiment in experiments:
        if not experiment.results:
            raise CxrError(f"{experiment} has not finished.")
        name = experiment.name if uses[experiment.name] == 1 else f"{experiment} #{experiment.pk}"
        entries.append((name, experiment.results.prefix, experiment.results))
    return _compare(tuple(entries))


@lru_cache(maxsize=16)
def _compare(entries: Sequence[tuple[str, str, Results]]) -> dict[str, Any]:
    """The prefix is in the key because a row's id may be used again."""
    return comparison.compare(
        [(name, load_report(results), load_predictions(results)) for name, _, results in entries]
    )
