"""Volume, latency, refusals and class mix, day by day."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np
from django.db.models import Count, QuerySet
from django.db.models.functions import Round, TruncDate
from django.utils import timezone

from portal.clinic.models import Call


@dataclass(frozen=True)
class Usage:
    days: list[date]
    outcomes: dict[str, Counter[date]]
    labels: dict[str, Counter[date]]
    latencies: dict[date, Counter[float]]  # how many calls took each number of milliseconds

    def total(self, *outcomes: str) -> int:
        return sum(self.outcomes[outcome].total() for outcome in outcomes)

    def latency(self, percentile: float, day: date | None = None) -> float | None:
        counts = self.latencies[day] if day else sum(self.latencies.values(), Counter())
        if not counts:
            return None
        weights = list(counts.values())
        return float(
            np.percentile(list(counts), percentile, weights=weights, method="inverted_cdf")
        )


def measure(calls: QuerySet[Call], days: int) -> Usage:
    """Counted in the database, so that the page stays quick however long the log is."""
    dates = [timezone.localdate() - timedelta(ago) for ago in reversed(range(days))]
    start = timezone.make_aware(datetime.combine(dates[0], time.min))
    usage = Usage(dates, defaultdict(Counter), defaultdict(Counter), defaultdict(Counter))
    groups = (
        calls.filter(time__gte=start)
        .order_by()
        .values_list(TruncDate("time"), "outcome", "label", Round("milliseconds"))
        .annotate(Count("pk"))
    )
    for day, outcome, label, milliseconds, count in groups:
        usage.outcomes[outcome][day] += count
        if outcome == "ok":
            usage.labels[label][day] += count
            if milliseconds is not None:
                usage.latencies[day][milliseconds] += count
    return usage
