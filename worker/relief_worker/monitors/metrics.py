"""Prometheus figures for each of one tenant's monitors."""

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from relief_worker.errors import Unavailable
from relief_worker.monitors import records
from relief_worker.store.backend import Backend


class MonitorCollector(Collector):
    def __init__(self, backend: Backend, tenant: str) -> None:
        self._backend, self._tenant = backend, tenant

    def collect(self) -> list[Metric]:
        try:
            return self._gauges()
        except Unavailable:  # `relief_redis_up` says so
            return []

    def _gauges(self) -> list[Metric]:
        verdict = _gauge("verdict", "1 for the latest verdict, and 0 for the other.", "verdict")
        skill = _gauge("skill", "The skill in the latest verdict that had labels.", "rows")
        age = _gauge("verdict_age_seconds", "Since the latest verdict, or else the baseline.")
        labels_age = _gauge("labels_age_seconds", "Likewise, for a verdict on labelled rows.")
        alerts = _gauge("open_alerts", "Its alerts that are open.")
        now = self._backend.database.now()
        for record in records.every(self._backend, self._tenant):
            state = record.state
            labels = [record.id, state.options.name]
            for name in ("stable", "drift"):
                verdict.add_metric([*labels, name], state.verdict == name)
            if state.skill:
                skill.add_metric([*labels, "baseline"], state.skill.baseline)
                skill.add_metric([*labels, "window"], state.skill.window)
            since = records.verdict_time(self._backend, state) or state.baseline.created_at
            age.add_metric(labels, (now - since).total_seconds())
            if state.verdict_at:  # In format 1, which lacks it, every verdict had labels.
                since = state.labels_at or state.baseline.created_at
            labels_age.add_metric(labels, (now - since).total_seconds())
            alerts.add_metric(labels, len(state.open_alerts))
        return [verdict, skill, age, labels_age, alerts]


def _gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(
        f"relief_monitor_{name}", description, labels=["monitor_id", "name", *labels]
    )
