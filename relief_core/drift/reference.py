"""A baseline, with all that can be learnt from it before any window is seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from relief_core.data.notes import Note
from relief_core.data.table import Floats, Indices, Table
from relief_core.drift import timeline
from relief_core.drift.alignment import concatenate, freeze
from relief_core.drift.losses import Loss, Predictions
from relief_core.drift.models import Models, learn
from relief_core.drift.options import FEWEST_ROWS, DriftOptions
from relief_core.drift.pool import PooledRows, sample_rows
from relief_core.errors import InputError
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.request import WeighRequest
from relief_core.job.steps import weigh
from relief_core.preparation.missing_codes import find_codes
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.algebra import serial_algebra
from relief_core.runtime.run import Run
from relief_core.stats.dependence import find_dependence

# Each side gives as many rows as fit in the cells, within these bounds.
MOST_CELLS = 4_000_000
MOST_ROWS = 20_000
LEAST_ROWS = 1_000

# What has done its work once the features are named and the rows are in order.
_SPENT: dict[str, object] = {"min_variance": None, "time": None, "covariates": []}

AnyWeighRequest = TypeVar("AnyWeighRequest", bound=WeighRequest)


@dataclass(frozen=True)
class Reference:
    """`sample` holds at most `most_rows` of the baseline's `n_rows` labelled rows, in time order.

    `request` names the monitored columns and the task, so that nothing is inferred anew from other
    rows. `like` has the columns and types that a window is brought to. A baseline that is too small
    for any check has no `weights` or `models`.
    """

    sample: Table
    like: Table
    request: WeighRequest
    options: DriftOptions
    time: str | None
    n_rows: int
    most_rows: int
    seed: int
    notes: list[Note]
    weights: Floats | None = None
    models: Models | None = None

    @classmethod
    @serial_algebra()
    def fit(
        cls, baseline: Table, request: WeighRequest, options: DriftOptions, run: Run
    ) -> "Reference":
        """Raises InputError if the baseline cannot be scored."""
        request, quiet = without_roles(request, options, baseline), run.part(0, 0)
        prepared = prepare(plan(baseline, request), quiet)
        clocks = timeline.clocks(prepared)
        time, notes = options.time or request.time, list[Note]()
        if time is None:
            time, notes = _find_time(prepared, request, clocks, quiet)
        positions = np.sort(np.concatenate([prepared.columns, prepared.constant])).tolist()
        names = [baseline.names[at] for at in positions if baseline.names[at] != time]
        if not names:
            raise InputError(
                "Every column of the baseline was left out, so there is nothing to monitor. "
                "Name the columns to watch in `features`."
            )
        task, like = prepared.target.task, freeze(baseline, request)
        most = int(np.clip(MOST_CELLS // len(names), LEAST_ROWS, MOST_ROWS))
        rows = sample_rows(prepared.target.values, task, most, prepared.seed)
        sample = timeline.in_order(concatenate([prepared.table.take_rows(rows)], like), time)
        like = Table(like.names, like.values, sample.levels)
        pinned = request.model_copy(update={"features": names, "task": task, **_SPENT})
        reference = cls(
            sample, like, pinned, options, time, len(prepared.rows), most, prepared.seed, notes
        )
        if sample.n_rows < FEWEST_ROWS:
            return reference
        weights = weigh(sample, pinned, run.part(0, 0.3)).weights
        # Clocks teach nothing that lasts, since new rows always lie beyond them.
        lasting = [name for name in names if name not in clocks] or names
        models = learn(
            sample,
            pinned.model_copy(update={"features": lasting}),
            options,
            weights,
            run.part(0.3, 1),
        )
        return replace(reference, weights=weights, models=models)

    @cached_property
    def features(self) -> Indices:
        return np.array([self.sample.positions[name] for name in self.request.features or ()])

    def targets(self, window: Table) -> Floats:
        """The window's targets as the baseline reads them, and NaN where it has none."""
        name = self.request.target
        if name not in window.positions:
            return np.full(window.n_rows, np.nan)
        position = self.like.positions[name]
        targets = concatenate([window], self.like.take_columns([position])).column(0)
        if position not in self.like.levels and self.request.blanks_codes:
            known = np.r_[self.sample.column(self.sample.positions[name]), targets]
            # A target that is mostly such a code is broken, and should be found so.
            if (coded := np.isin(targets, find_codes(known))).mean() <= 0.5:
                targets[coded] = np.nan
        return targets

    def pool(self, window: Table) -> PooledRows:
        window = timeline.in_order(window, self.time)
        targets = self.targets(window)
        labelled = bool(np.isfinite(targets).all())
        assert self.request.task is not None
        strata = targets if labelled else np.zeros(window.n_rows)
        rows = sample_rows(
            strata, self.request.task if labelled else "classification", self.most_rows, self.seed
        )
        table = concatenate([self.sample, window.take_rows(rows)], self.like)
        absent = frozenset(name for name in self.like.names if name not in window.positions)
        return PooledRows(table, self.sample.n_rows, self.request, self.features, absent, labelled)


def without_roles(
    request: AnyWeighRequest, options: DriftOptions, baseline: Table
) -> AnyWeighRequest:
    """`request`, with the `row_id`, `time` and `prediction` columns kept from being features."""
    for role, name in options.roles.items():
        if name == request.target:
            raise InputError(f"'{name}' is the target, so it cannot be the `{role}` too.")
    if options.prediction:
        baseline.position(options.prediction, "prediction")
    if baseline.positions.get(options.time or "") in baseline.levels:
        raise InputError(f"`time` names '{options.time}', which holds neither dates nor numbers.")
    named = [name for name in options.roles.values() if name in baseline.positions]
    exclude = list(dict.fromkeys([*request.exclude, *named]))
    return request.model_copy(update={"exclude": exclude}) if named else request


def check_roles(
    baseline: Table, request: AnyWeighRequest, options: DriftOptions
) -> AnyWeighRequest:
    """`without_roles`, after a look at what the `prediction` column holds."""
    request = without_roles(request, options, baseline)
    if options.prediction:
        planned, like = plan(baseline, request), freeze(baseline, request)
        wanted = like.take_columns(
            [like.positions[request.target], like.positions[options.prediction]]
        )
        both = concatenate([baseline], wanted).take_rows(planned.rows)
        Predictions.of(
            both, options.prediction, request.target, Loss(planned.target.task, both.column(0))
        )
    return request


def _find_time(
    prepared: Prepared, request: WeighRequest, clocks: list[str], run: Run
) -> tuple[str | None, list[Note]]:
    """The finest clock, if rows that are close by it are alike in their other columns."""
    others = [name for name in prepared.names if name not in clocks]
    if not (clocks and others):
        return None, []
    ordered = timeline.in_order(prepared.table, clocks[0])
    request = request.model_copy(update={"features": others, "task": prepared.target.task})
    if not find_dependence(prepare(plan(ordered, request), run)).ordered:
        return None, []
    message = (
        f"The rows were put in the order of '{clocks[0]}', which was not checked as a feature."
    )
    return clocks[0], [Note(code="time_found", message=message)]
