"""Finds a column that identifies groups, such as subjects, where the job names none.

Any category splits the rows, and most are plain features. One counts as groups only if the target
differs between its many levels and something else shows that they were sampled whole.
"""

import re
from dataclasses import dataclass

import numpy as np

from relief_core.data.sampling import some_rows
from relief_core.data.table import Flags, Floats, Indices, Table, ratio
from relief_core.preparation.prepared import Prepared
from relief_core.stats.covariates import responses

GROUP_NAME = re.compile(
    r"""(?<![A-Za-z])(?i:id)(?![A-Za-z]) | [a-z](ID|Id)$
      | (?<![A-Za-z])(?i:(subject|subj|participant|patient|person|individual|respondent|speaker
          |user|customer|client|household|family|animal|site|clinic|hospital|school|cent(er|re)
          |batch|machine|device|session|cluster|group)[ _.]?(id|no|nr|number|code|\#)?)$""",
    re.VERBOSE,
)
FEWEST_GROUPS, FEWEST_UNNAMED_GROUPS = 8, 15
GLANCE_ROWS, SAMPLE_ROWS, SAMPLE_CELLS = 500, 20_000, 1 << 18
# Of a wide table, only so many columns at either end are candidates.
END_COLUMNS = 64
# A series follows the groups if they hold this share of its variance, with this z-score.
TARGET_SHARE, FEATURE_SHARE, LEAST_Z = 0.02, 0.1, 4.0
# Designed groups differ in size by at most this share of their mean, and most categories by more.
EVEN_SIZES = 0.5
MOST_SMOOTHNESS = 0.5
MOST_CLASSES = 4


@dataclass(frozen=True)
class _Split:
    """What some series do between the groups of one column. Each array has a value per series."""

    follows: Flags
    constant: Flags
    smooth: Flags


def find_group_column(prepared: Prepared, rows: Indices) -> int | None:
    """The table position of the column with the most groups, among those that qualify."""
    rows = rows[some_rows(len(rows), SAMPLE_ROWS)]
    found = []
    for position, named, categorical in _candidates(prepared, rows):
        codes = _cells(prepared.table, rows, np.array([position]))[:, 0]
        if n_groups := _count_groups(prepared, position, rows, codes, named, categorical):
            found.append((named, n_groups, prepared.table.names[position], position))
    return max(found)[-1] if found else None


def _cells(table: Table, rows: Indices, positions: Indices) -> Floats:
    """Without copying whole rows or whole columns, either of which may be long."""
    return Table([], table.values[np.ix_(rows, positions)]).dense(np.arange(len(positions)))


def _candidates(prepared: Prepared, rows: Indices) -> list[tuple[int, bool, bool]]:
    """Columns of codes with enough values: the position, and whether named and categorical."""
    table = prepared.table
    left_out = [table.positions[one.name] for one in prepared.excluded if one.reason == "requested"]
    positions = np.sort(np.r_[prepared.columns, left_out].astype(np.intp))
    if len(positions) > 2 * END_COLUMNS:
        positions = np.r_[positions[:END_COLUMNS], positions[-END_COLUMNS:]]
    categorical = np.isin(positions, [*prepared.columns[prepared.categorical], *table.levels])
    cells = np.sort(_cells(table, rows[some_rows(len(rows), GLANCE_ROWS)], positions), axis=0)
    codes = categorical | ~(cells % 1 > 0).any(axis=0)
    wanted = codes & ((np.diff(cells, axis=0) > 0).sum(axis=0) >= FEWEST_GROUPS - 1)
    chosen = zip(positions[wanted].tolist(), categorical[wanted].tolist(), strict=True)
    return [(at, bool(GROUP_NAME.search(table.names[at])), flag) for at, flag in chosen]


def _count_groups(
    prepared: Prepared, position: int, rows: Indices, codes: Floats, named: bool, categorical: bool
) -> int:
    """0 if the column identifies none. `codes` are its cells in `rows`."""
    together = codes.argsort(kind="stable")[: np.count_nonzero(codes == codes)]
    rows, starts = rows[together], np.flatnonzero(np.diff(codes[together], prepend=np.nan) != 0)
    if not (FEWEST_GROUPS if named else FEWEST_UNNAMED_GROUPS) <= len(starts) < len(rows):
        return 0
    target = _split(responses(prepared, rows, MOST_CLASSES)[0], starts, TARGET_SHARE)
    # A number whose neighbouring values act alike is a quantity.
    if not (target.follows & (named or categorical or ~target.smooth)).any():
        return 0
    values = prepared.table.column(position)
    sizes = np.unique(values[values == values], return_counts=True)[1]
    if len(sizes) > sizes.sum() / 1.5 or sizes.max() > sizes.sum() / 4:
        return 0
    shown = named or _shown_by_others(prepared, position, values, rows, starts, sizes, categorical)
    return len(sizes) if shown else 0


def _shown_by_others(
    prepared: Prepared,
    position: int,
    values: Floats,
    rows: Indices,
    starts: Indices,
    sizes: Indices,
    categorical: bool,
) -> bool:
    """Whether other columns go by these groups. `rows` lie group by group, from `starts`."""
    targets = responses(prepared, rows, MOST_CLASSES)[0]
    others = np.flatnonzero(prepared.columns != position)
    others = others[some_rows(len(others), max(SAMPLE_CELLS // len(rows), 16))]
    if not len(others):
        return False
    numeric = ~prepared.categorical[others]
    cells = prepared.space.select(others).dense(rows).T
    cells = np.nan_to_num(cells - ratio(np.nansum(cells, 1), (cells == cells).sum(1))[:, None])
    own = _split(cells, starts, FEATURE_SHARE)
    rough = numeric & (categorical | ~own.smooth)
    varied = (np.diff(np.sort(cells[:, starts]), axis=1) > 0).mean(axis=1) > 0.5
    if (own.constant & rough & varied).any():
        return True  # Something was measured once for each group.
    if np.count_nonzero(np.diff(values[values == values])) < len(sizes):
        # The file holds one group after another. Days or weeks would resemble the next as well.
        in_turn = np.argsort(rows)
        runs = np.flatnonzero(np.diff(values[rows[in_turn]], prepend=np.nan) != 0)
        periods = _split(targets[:, in_turn], runs, TARGET_SHARE).smooth.any()
        return bool(own.follows.any() and not periods)
    centred = (targets - targets.mean(axis=1, keepdims=True)).T
    beyond_target = cells - (centred @ np.linalg.lstsq(centred, cells.T)[0]).T
    shared = _split(beyond_target, starts, FEATURE_SHARE).follows & own.follows
    shared &= rough & ~own.constant
    return bool(sizes.std() <= EVEN_SIZES * sizes.mean() and shared.any())


def _split(series: Floats, starts: Indices, least_share: float) -> _Split:
    """The analysis of variance of each series, whose rows lie group by group."""
    n_rows, n_groups = series.shape[1], len(starts)
    sizes = np.diff(starts, append=n_rows)
    centred = series - series.mean(axis=1, keepdims=True)
    sums = np.add.reduceat(centred, starts, axis=1)
    total, between = (centred**2).sum(axis=1), (sums**2 / sizes).sum(axis=1)
    within = (total - between) / (n_rows - n_groups)
    excess = between - (n_groups - 1) * within
    # Wilson and Hilferty's normal score for an F ratio.
    first, second = 2 / 9 / (n_groups - 1), 2 / 9 / (n_rows - n_groups)
    root = np.cbrt(between / (n_groups - 1) / np.maximum(within, 1e-9 * total + 1e-300))
    z_scores = ((1 - second) * root - 1 + first) / np.sqrt(first + second * root**2)
    scaled = sums / np.sqrt(sizes)
    return _Split(
        follows=(z_scores > LEAST_Z) & (excess > least_share * total),
        constant=total - between < 1e-9 * total,
        smooth=(scaled[:, 1:] * scaled[:, :-1]).sum(axis=1) > MOST_SMOOTHNESS * excess,
    )
