"""Checks a request against a table, then makes the table ready for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relief_core.algorithms import Algorithm
from relief_core.data.notes import Excluded, Note, counted, listed, notes_on
from relief_core.data.table import Flags, Indices, Table
from relief_core.engine.space import Space
from relief_core.errors import InputError
from relief_core.job.question import WeighRequest
from relief_core.preparation.exclusion import exclusions
from relief_core.preparation.outliers import clip_columns, clip_target
from relief_core.preparation.profile import Columns, profile
from relief_core.preparation.scaling import scale
from relief_core.preparation.target import Target, read_target
from relief_core.runtime.cost import SECONDS_PER_CELL, SHARD_SECONDS, WORKING_BYTES, Cost
from relief_core.runtime.run import Run


@dataclass(frozen=True)
class Plan:
    """All that follows from the column names and the target alone.

    `candidates` are the positions of the columns that may be scored, `categorical` flags them,
    and `rows` are the rows that have a target.
    """

    table: Table
    labels: Table
    request: WeighRequest
    algorithm: Algorithm
    target: Target
    rows: Indices
    candidates: Indices
    categorical: Flags
    excluded: list[Excluded]
    notes: list[Note]

    @property
    def cost(self) -> Cost:
        """What weighing will take. A sparse table counts by the cells it stores."""
        table, width = self.table, len(self.candidates)
        cells = int(table.values.size) * width // len(table.names)
        seconds = self.algorithm.seconds(self.target, max(1, cells // table.n_rows))
        return Cost(
            seconds=seconds + table.n_rows * width * SECONDS_PER_CELL,
            bytes=3 * 8 * cells + WORKING_BYTES,
            shareable=seconds > 2 * SHARD_SECONDS,
        )


@dataclass(frozen=True)
class Problem:
    """The rows in use and their features, scaled.

    `space` holds the table's `columns`, which all vary. The `constant` ones score 0 without it.
    `rows` are the positions of the rows in use in the table as it came.
    """

    table: Table
    rows: Indices
    target: Target
    columns: Indices
    constant: Indices
    space: Space
    groups: Indices | None
    seed: int
    excluded: list[Excluded]
    notes: list[Note]

    @property
    def categorical(self) -> Flags:
        return self.space.features.categorical

    @cached_property
    def names(self) -> Sequence[str]:
        if len(self.columns) == len(self.table.names):
            return self.table.names
        return [self.table.names[position] for position in self.columns.tolist()]


def plan(table: Table, request: WeighRequest, labels: Table | None = None) -> Plan:
    """Raises InputError for every mistake that can be seen without reading the features."""
    labels = labels or table
    rule = request.algorithm.rule
    target, rows, notes = read_target(
        labels, request.target, request.task, rule.name, rule.tasks, request.categorical
    )
    algorithm = request.algorithm.resolve(target)
    if algorithm.outliers == "clip":
        target = clip_target(target, notes)
    candidates, excluded = _candidates(table, labels, request)
    categorical = np.zeros(len(table.names), bool)
    categorical[list(table.levels)] = True
    for name in request.categorical:
        if name not in (request.target, request.group):
            categorical[table.position(name, "categorical")] = True
    for name in algorithm.multipliers or ():
        table.position(name, "multipliers")
    if algorithm.metric == "cosine":
        _refuse_meaningless_cosine(algorithm, table, candidates[categorical[candidates]])
    flags = categorical[candidates]
    return Plan(table, labels, request, algorithm, target, rows, candidates, flags, excluded, notes)


def _candidates(
    table: Table, labels: Table, request: WeighRequest
) -> tuple[Indices, list[Excluded]]:
    wanted = np.full(len(table.names), request.features is None)
    wanted[[table.position(name, "features") for name in request.features or ()]] = True
    excluded = [Excluded(name=name, reason="requested") for name in dict.fromkeys(request.exclude)]
    wanted[[table.position(name, "exclude") for name in request.exclude]] = False
    if request.group == request.target:
        raise InputError(f"'{request.target}' cannot be both `target` and `group`. Choose one.")
    for role, name in (("target", request.target), ("group", request.group)):
        if name is None:
            continue
        position = labels.position(name, role)
        if name in (request.features or ()):
            raise InputError(f"'{name}' is the `{role}`, so take it out of `features`.")
        if labels is table:
            wanted[position] = False
            if role == "group" and name not in request.exclude:
                excluded.append(Excluded(name=name, reason="group"))
    if not wanted.any():
        raise InputError(
            "No column is left to score. The table needs at least one besides the target, the "
            "group and those in `exclude`."
        )
    return np.flatnonzero(wanted), excluded


def _refuse_meaningless_cosine(algorithm: Algorithm, table: Table, categorical: Indices) -> None:
    if algorithm.missing == "weka":
        raise InputError(
            "`cosine` needs values, and `weka` only guesses differences. "
            "Set `missing` to `skip` or `impute`."
        )
    if len(categorical):
        names = listed([table.names[position] for position in categorical])
        raise InputError(
            f"`cosine` means nothing for categories ({names}). Exclude them or change `metric`."
        )


def prepare(planned: Plan, run: Run) -> Problem:
    table, target, options = planned.table, planned.target, planned.algorithm
    if len(planned.rows) < table.n_rows:
        table = table.take_rows(planned.rows)
    columns = profile(table, planned.candidates, planned.categorical, run)
    kept, excluded = exclusions(planned.table, columns, planned.request, options)
    notes = [*planned.notes, *_notes_on_columns(columns, kept, excluded)]
    varies = columns.low < columns.high
    constant = columns.positions[kept & ~varies]
    columns = columns.select(kept & varies)
    if options.outliers == "clip":
        columns = clip_columns(columns, notes, run)
    space = scale(columns, options, run)
    if space.n_features and (duplicates := space.count_duplicates(target.values)):
        message = (
            f"Found {counted(duplicates, 'exact duplicate')} of other rows, target included. They "
            "are kept, and as each other's nearest hits they raise every weight a little."
        )
        notes.append(Note(code="duplicate_rows", message=message))
    return Problem(
        table=table,
        rows=planned.rows,
        target=target,
        columns=columns.positions,
        constant=constant,
        space=space,
        groups=_groups(planned),
        seed=options.random_state,
        excluded=[*planned.excluded, *excluded],
        notes=notes,
    )


def _groups(planned: Plan) -> Indices | None:
    """A code per row. A row with no group is a group of its own."""
    if planned.request.group is None:
        return None
    values = planned.labels.column(planned.labels.positions[planned.request.group])
    return np.unique(values[planned.rows], return_inverse=True, equal_nan=False)[1]


def _notes_on_columns(columns: Columns, kept: Flags, excluded: list[Excluded]) -> list[Note]:
    identifiers = [column.name for column in excluded if column.reason == "identifier"]
    return notes_on(
        identifiers_excluded=(
            identifiers,
            "Left out as identifiers: {}. Name a column in `features` to score it all the same.",
        ),
        constant_columns=(
            columns.names(kept & ~(columns.low < columns.high)),
            "Constant or empty, so scored 0: {}.",
        ),
        infinite_values=(
            columns.names(kept & columns.infinite),
            "Infinite values count as missing in {}.",
        ),
    )
