"""Monitors on a real Redis. The test itself takes the turns of the worker and of the beat."""

import asyncio
import json

import pytest

from relief_worker.execution.attempts import perform
from relief_worker.execution.dispatcher import CallLimits
from relief_worker.monitors import (
    alerts,
    backfills,
    baselines,
    batches,
    checks,
    failures,
    lifecycle,
    records,
)
from relief_worker.monitors.downloads import download
from relief_worker.monitors.models import (
    BackfillRequest,
    BaselineRequest,
    BatchRequest,
    LabelsRequest,
    MonitorPatch,
    MonitorRequest,
)
from relief_worker.roles.worker import KINDS
from tests.worker.monitors.line import COLUMNS, inline, rows

TENANT = "acme"


class Watched:
    """One monitor, and what tests do to it."""

    def __init__(self, backend, baseline=None, **options):
        self.backend = backend
        baseline = {"target": "fault", **(baseline or inline(rows(0)))}
        request = self._parsed(MonitorRequest, {"name": "line", "baseline": baseline, **options})
        self.id = lifecycle.create(backend, TENANT, request).id

    def _parsed(self, model, body):
        return model.model_validate_json(json.dumps(body), context=self.backend.settings)

    def _call(self, function, *arguments):
        return function(self.backend, TENANT, self.id, *arguments)

    @property
    def record(self):
        return self._call(records.load)

    def patch(self, **fields):
        return self._call(lifecycle.amend, self._parsed(MonitorPatch, fields))

    def replace_baseline(self, **body):
        return self._call(baselines.replace_baseline, self._parsed(BaselineRequest, body))

    def push(self, table, columns=COLUMNS, idempotency=None):
        request = self._parsed(BatchRequest, inline(table, columns))
        request = request.read(self.backend.settings, self._call(batches.column_types))
        return self._call(batches.add, request, idempotency)

    def label(self, table, columns=("id", "fault")):
        return self._call(batches.add, self._parsed(LabelsRequest, inline(table, columns)))

    def backfill(self, table, columns, every):
        request = self._parsed(BackfillRequest, {**inline(table, columns), "every": every})
        id = self._call(backfills.submit, request).id
        perform(self.backend, KINDS, id)
        return backfills.shown(self.backend, self.backend.work.find(id))

    def submit(self):
        return self._call(checks.submit).id

    def perform(self, id):
        perform(self.backend, KINDS, id)
        failures.count_failures(self.backend)
        return checks.shown(self.backend, self.backend.work.find(id))

    def check(self, table=None, columns=COLUMNS):
        if table:
            self.push(table, columns)
        id = self.submit()
        if self.record.state.options.source_url:
            self.backend.database.apply(asyncio.run(download(self.backend, CallLimits(), id)))
        return self.perform(id)

    def checks(self):
        return self._call(checks.page, 1000, None)[0]

    def alerts(self):
        """Oldest first."""
        return alerts.page(self.backend, TENANT, 1000, None, self.id)[0][::-1]

    def delete(self):
        self._call(lifecycle.delete)


@pytest.fixture
def watch(make_backend, site):
    def make(baseline=None, settings=None, **options):
        backend = make_backend(**{"outbound_hosts": site.host, "threads": 1, **(settings or {})})
        return Watched(backend, baseline, **options)

    return make
