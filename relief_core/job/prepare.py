"""Reads the columns that a plan names: leaves some out, clips and scales the rest."""

import numpy as np

from relief_core.data.notes import Excluded, Note, counted, notes_on
from relief_core.data.table import Flags, Indices, Table
from relief_core.engine.options import Options
from relief_core.engine.space import Space
from relief_core.job.plan import Plan
from relief_core.preparation.exclusion import exclusions
from relief_core.preparation.missing_codes import blank_codes
from relief_core.preparation.outliers import clip_columns
from relief_core.preparation.prepared import Prepared
from relief_core.preparation.profile import Columns, profile
from relief_core.preparation.scaling import scale
from relief_core.runtime.run import Run


def prepare(planned: Plan, run: Run) -> Prepared:
    table, target, options = planned.table, planned.target, planned.algorithm
    if len(planned.rows) < table.n_rows:
        table = table.take_rows(planned.rows)
    columns = profile(table, planned.candidates, planned.categorical[planned.candidates], run)
    notes = list(planned.notes)
    if options.outliers == "clip" and (blanked := blank_codes(columns, notes)) is not table:
        table, columns = blanked, profile(blanked, columns.positions, columns.categorical, run)
    kept, excluded = exclusions(
        planned.table,
        columns,
        identifiers=planned.request.features is None,
        max_missing=options.max_missing,
        min_variance=planned.request.min_variance,
    )
    notes += _notes_on_columns(columns, kept, excluded)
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
    time = planned.request.time
    return Prepared(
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
        covariates=_covariates(planned, table, notes, run),
        times=None if time is None else table.column(table.positions[time]),
        independent_rows=planned.request.independent_rows,
    )


def _covariates(planned: Plan, table: Table, notes: list[Note], run: Run) -> Space | None:
    if not planned.request.covariates:
        return None
    positions = np.unique([table.positions[name] for name in planned.request.covariates])
    columns = profile(table, positions, planned.categorical[positions], run)
    if planned.algorithm.outliers == "clip":
        columns = profile(blank_codes(columns, notes), positions, columns.categorical, run)
    columns = columns.select(columns.low < columns.high)
    return scale(clip_columns(columns, [], run), Options(), run) if len(columns) else None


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
