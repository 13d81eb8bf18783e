"""Prometheus figures of the whole installation. They are counted in Redis, by every role."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from relief_worker.errors import Unavailable
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.broker import QUEUES
from relief_worker.store.presence import present
from relief_worker.store.updates import Update

# Name -> description and labels.
COUNTERS = {
    "work_ended": ("Work that has ended.", ["kind", "status"]),
    "leases_lost": ("Attempts whose worker died or stalled.", ["kind"]),
    "shards_finished": ("Shards of long jobs, by who computed them.", ["by"]),
    "drift_checks": ("Checks that succeeded.", ["verdict"]),
    "drift_findings": ("Checks that had a finding of this kind.", ["kind"]),
    "alerts_opened": ("Alerts that have opened.", ["kind"]),
    "webhook_attempts": ("Attempts, by the status they left their delivery in.", ["status"]),
}
# prelude.lua rounds durations up to a power of 4.
DURATION_BOUNDS = [4.0**power for power in range(-3, 9)]

Series = list[tuple[dict[str, str], float]]


def count(name: str, **labels: str) -> Update:
    """The update that adds 1 to one of `COUNTERS`."""
    series = "|".join([name, *(f"{label}={labels[label]}" for label in COUNTERS[name][1])])
    return updates.increase(keys.METRICS, series)


class StoreCollector(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> list[Metric]:
        try:
            found = [*self._queues(), *self._roles(), *self._monitoring(), *self._totals()]
        except Unavailable:
            found = []
        return [GaugeMetricFamily("relief_redis_up", "Whether Redis answers.", bool(found)), *found]

    def _queues(self) -> Iterator[Metric]:
        database = self._backend.database
        depth = GaugeMetricFamily("relief_queue_depth", "Work that waits.", labels=["queue"])
        age = GaugeMetricFamily(
            "relief_queue_age_seconds", "The age of the first in line.", labels=["queue"]
        )
        for queue in QUEUES:
            depth.add_metric([queue], database.size(keys.QUEUED + queue))
            ids = database.due(keys.QUEUED + queue, 1)
            first = self._backend.work.find(ids[0]) if ids else None
            age.add_metric([queue], time.time() - first.created_at.timestamp() if first else 0)
        yield from (depth, age)
        yield GaugeMetricFamily("relief_running", "Work that runs.", database.size(keys.LEASES))

    def _roles(self) -> Iterator[Metric]:
        nodes = GaugeMetricFamily("relief_nodes", "Live workers and beats.", labels=["role"])
        for role in (*QUEUES, "beat"):
            nodes.add_metric([role], len(present(self._backend, role)))
        yield nodes

    def _monitoring(self) -> Iterator[Metric]:
        database = self._backend.database
        yield GaugeMetricFamily(
            "relief_alerts_open", "Alerts that are open.", len(database.members(keys.OPEN_ALERTS))
        )
        yield GaugeMetricFamily(
            "relief_webhooks_pending", "Deliveries still to be made.", database.size(keys.OUTBOX)
        )

    def _totals(self) -> Iterator[Metric]:
        stored: dict[str, Series] = defaultdict(list)
        for series, text in self._backend.database.record(keys.METRICS).items():
            name, *pairs = series.split("|")
            stored[name].append((dict(pair.split("=") for pair in pairs), float(text)))
        for name, (description, label_names) in COUNTERS.items():
            counter = CounterMetricFamily(f"relief_{name}", description, labels=label_names)
            for labels, value in stored[name]:
                counter.add_metric([labels[label] for label in label_names], value)
            yield counter
        yield _durations(stored["duration_sum"], stored["duration_bucket"])


def _durations(sums: Series, buckets: Series) -> Metric:
    histogram = HistogramMetricFamily(
        "relief_work_duration_seconds", "From first start to success.", labels=["kind"]
    )
    for labels, total in sums:
        counts = [0.0] * (len(DURATION_BOUNDS) + 1)
        for bucket, value in buckets:
            if bucket["kind"] == labels["kind"]:
                counts[sum(bound < float(bucket["le"]) for bound in DURATION_BOUNDS)] += value
        bounds = [*map(str, DURATION_BOUNDS), "+Inf"]
        histogram.add_metric(
            [labels["kind"]], list(zip(bounds, accumulate(counts), strict=True)), total
        )
    return histogram
