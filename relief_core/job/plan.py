"""Checks a request against a table, before any feature is read."""

from dataclasses import dataclass

import numpy as np

from relief_core.algorithms import Algorithm
from relief_core.data.notes import Excluded, Note, listed
from relief_core.data.table import Flags, Indices, Table
from relief_core.errors import InputError
from relief_core.job.request import WeighRequest
from relief_core.preparation.outliers import clip_target
from relief_core.preparation.scaling import cell_bytes
from relief_core.preparation.target import Target, read_target
from relief_core.runtime.cost import (
    SECONDS_PER_CELL,
    SECONDS_PER_COLUMN,
    SECONDS_PER_RANKED_CELL,
    SHARD_SECONDS,
    WORKING_BYTES,
    Cost,
)

MOST_COVARIATES = 100
ROWS_PER_COVARIATE = 5


@dataclass(frozen=True)
class Plan:
    """All that follows from the column names and the target alone.

    `candidates` are the positions of the columns that may be scored, `categorical` flags all
    the table's columns, and `rows` are the rows that have a target.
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
        seconds *= 1 if self.algorithm.metric == "manhattan" else 2
        per_cell = (
            SECONDS_PER_RANKED_CELL if self.algorithm.scaling == "quantile" else SECONDS_PER_CELL
        )
        return Cost(
            seconds=seconds + cells * per_cell + width * SECONDS_PER_COLUMN,
            bytes=3 * cell_bytes(table, self.candidates, self.algorithm) * cells + WORKING_BYTES,
            shareable=seconds > 2 * SHARD_SECONDS,
        )


def plan(table: Table, request: WeighRequest, labels: Table | None = None) -> Plan:
    """Raises InputError for every mistake that can be seen without reading the features."""
    labels = labels or table
    rule = request.algorithm.rule
    target, rows, notes = read_target(
        labels,
        request.target,
        request.task,
        rule.name,
        rule.tasks,
        request.categorical,
        request.blanks_codes,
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
    if request.time is not None and table.positions[request.time] in table.levels:
        raise InputError(
            f"The `time` column '{request.time}' holds text, which has no order. Give dates or "
            "numbers, or sort the file and leave `time` out."
        )
    if len(request.covariates) > (most := min(MOST_COVARIATES, len(rows) // ROWS_PER_COVARIATE)):
        raise InputError(
            f"`covariates` names {len(request.covariates):,} columns, and with {len(rows):,} rows "
            f"at most {most} can be held fixed. Name fewer, or their principal components."
        )
    for name in algorithm.multipliers or ():
        table.position(name, "multipliers")
    if algorithm.metric == "cosine":
        _refuse_meaningless_cosine(algorithm, table, candidates[categorical[candidates]])
    return Plan(
        table, labels, request, algorithm, target, rows, candidates, categorical, excluded, notes
    )


def _candidates(
    table: Table, labels: Table, request: WeighRequest
) -> tuple[Indices, list[Excluded]]:
    wanted = np.full(len(table.names), request.features is None)
    wanted[[table.position(name, "features") for name in request.features or ()]] = True
    excluded = [Excluded(name=name, reason="requested") for name in dict.fromkeys(request.exclude)]
    wanted[[table.position(name, "exclude") for name in request.exclude]] = False
    roles: dict[str, str] = {}
    for role, name in _roles(request):
        if roles.setdefault(name, role) != role and {role, roles[name]} != {"time", "covariates"}:
            raise InputError(f"'{name}' cannot be both `{roles[name]}` and `{role}`. Choose one.")
        source = labels if role in ("target", "group") else table
        position = source.position(name, role)
        if name in (request.features or ()):
            if role == "time":
                continue
            place = "in" if role == "covariates" else "the"
            raise InputError(f"'{name}' is {place} `{role}`, so take it out of `features`.")
        if source is table:
            wanted[position] = False
            if role != "target" and all(column.name != name for column in excluded):
                reason = "covariate" if role == "covariates" else role
                excluded.append(Excluded.model_validate({"name": name, "reason": reason}))
    for name in sorted(table.annotations) if request.features is None else ():
        if name in table.positions and wanted[table.positions[name]]:
            wanted[table.positions[name]] = False
            excluded.append(Excluded(name=name, reason="annotation"))
    if not wanted.any():
        raise InputError(
            "No column is left to score. The table needs at least one besides the target, the "
            "group, the time and those in `covariates` or `exclude`."
        )
    return np.flatnonzero(wanted), excluded


def _roles(request: WeighRequest) -> list[tuple[str, str]]:
    """The columns that have another part to play than a feature's, each after its field."""
    single = {"target": request.target, "group": request.group, "time": request.time}
    named = [(role, name) for role, name in single.items() if name is not None]
    return named + [("covariates", name) for name in request.covariates]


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
