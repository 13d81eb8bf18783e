"""The rows that the gain reads: chosen and ordered by what they hold, never by where they stand."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from relief_core.data.sampling import balanced_quotas, proportional_quotas
from relief_core.data.table import Floats, Indices
from relief_core.engine.duplicates import Fingerprints, cell_hash, have_repeats
from relief_core.engine.prediction import LabelledRows, label_rows
from relief_core.engine.space import Space
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run
from relief_core.stats.dependence import Dependence

MOST_ROWS = 4_000
# Rare classes keep their rows until, with as many from each other class, they fill this share.
RESERVED_SHARE = 0.25
FOLDS = 8
# Cells are hashed on a grid, so that another unit's rounding does not show. No round number of
# steps falls on one of its lines.
HASH_GRID = 1_000_003.14159
HASHED_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class GainRows:
    """`rows` are in order of their target. Rows of one unit share a fold, and never predict each
    other; nor do units within `reach`. Each row of an output stands for `stands_for` of the table.
    """

    rows: Indices
    outputs: Indices
    values: Floats
    units: Indices
    reach: int
    folds: Indices
    stands_for: Floats

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def labelled(self) -> LabelledRows:
        return label_rows(self.outputs, self.values, self.units, self.reach)

    @cached_property
    def targets(self) -> Floats:
        """Rows by outputs."""
        return np.eye(len(self.stands_for))[self.outputs] * self.values[:, None]

    @cached_property
    def centred(self) -> Floats:
        return np.asarray(self.targets - self.targets.mean(axis=0))

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.centred.min(axis=0), self.centred.max(axis=0)

    @cached_property
    def variation(self) -> float:
        return float(np.square(self.centred).sum()) or 1.0

    def take(self, kept: Indices) -> Self:
        present, outputs = np.unique(self.outputs[kept], return_inverse=True)
        return replace(
            self,
            rows=self.rows[kept],
            outputs=outputs,
            values=self.values[kept],
            units=self.units[kept],
            folds=self.folds[kept],
            stands_for=self.stands_for[present],
        )


def choose_rows(prepared: Prepared, dependence: Dependence, hashed: Space, run: Run) -> GainRows:
    """No row is a copy of another. `hashed` holds the features that tell rows apart."""
    target, classes = prepared.target, prepared.target.task == "classification"
    rows = dependence.distinct
    rows = rows[_shuffle(_row_hashes(hashed, target.unit_values, run)[rows], prepared.seed)]
    outputs = np.zeros(len(rows), np.intp)
    if classes:
        outputs = target.classes[rows]
        outputs = (np.cumsum(np.bincount(outputs) > 0) - 1)[outputs]
    sizes = quotas = np.bincount(outputs)
    if len(rows) > MOST_ROWS:
        reserved = balanced_quotas(sizes, int(RESERVED_SHARE * MOST_ROWS))
        quotas = np.maximum(proportional_quotas(sizes, MOST_ROWS), reserved)
        kept = _turns(outputs.astype(np.min_scalar_type(len(sizes)))) < quotas[outputs]
        rows, outputs = rows[kept], outputs[kept]

    in_time = dependence.ordered and dependence.groups is None
    units, folds = _deal_units(dependence.units[rows], in_time)
    values = np.ones(len(rows)) if classes else target.unit_values[rows]
    if not classes:
        values = (values - values.mean()) / (values.std() or 1)
    order = np.lexsort([values, outputs])
    return GainRows(rows, outputs, values, units, int(in_time), folds, sizes / quotas).take(order)


def _deal_units(units: Indices, in_time: bool) -> tuple[Indices, Indices]:
    """Each row's unit from 0, and its fold. Blocks of time stay in order, and in runs."""
    _, first_seen, numbers = np.unique(units, return_index=True, return_inverse=True)
    if not in_time:
        numbers = first_seen.argsort().argsort()[numbers]
    return numbers, numbers * FOLDS // len(first_seen)


def _turns(labels: Indices | Fingerprints) -> Indices:
    """How many earlier rows have the same label."""
    order = labels.argsort(kind="stable")
    ordered, counter = labels[order], np.arange(len(labels))
    is_first = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    turns = np.empty_like(counter)
    turns[order] = counter - np.maximum.accumulate(counter * is_first)
    return turns


def _shuffle(hashes: Fingerprints, seed: int) -> Indices:
    """A random order. Rows that are equal by chance must not be drawn all together."""
    turns = _turns(hashes) if have_repeats(hashes) else np.zeros(len(hashes), np.intp)
    return _mix(hashes, turns, seed).argsort()


def _row_hashes(space: Space, target: Floats, run: Run) -> Fingerprints:
    """A cell is salted with the contents of its column, which moving the column leaves alone."""
    size = max(1, HASHED_CELLS_AT_ONCE // space.n_features)
    blocks = np.split(np.arange(space.n_rows), range(size, space.n_rows, size))

    def hash_blocks(salts: Fingerprints) -> list[tuple[Fingerprints, Fingerprints]]:
        return list(run.map(lambda rows: _hash(space.dense(rows), target[rows], salts), blocks))

    unsalted = hash_blocks(np.zeros(space.n_features, np.uint64))
    salts = np.sum([by_column for _, by_column in unsalted], axis=0)
    return np.concatenate([by_row for by_row, _ in hash_blocks(salts)])


@kernel
def _hash(cells: Floats, target: Floats, salts: Fingerprints) -> tuple[Fingerprints, Fingerprints]:
    """The sums of the cells' hashes, by row and by column."""
    by_row, by_column = np.zeros(len(cells), np.uint64), np.zeros(len(salts), np.uint64)
    for row in range(len(cells)):
        label, total = cell_hash(np.rint(target[row] * HASH_GRID), 0), np.uint64(0)
        for f in range(len(salts)):
            hashed = cell_hash(np.rint(cells[row, f] * HASH_GRID), int(np.int64(salts[f] + label)))
            total += hashed
            by_column[f] += hashed
        by_row[row] = total
    return by_row, by_column


@kernel
def _mix(hashes: Fingerprints, turns: Indices, seed: int) -> Fingerprints:
    mixed = np.empty_like(hashes)
    for row in range(len(hashes)):
        mixed[row] = cell_hash(turns[row] * 2.0**32 + seed, int(np.int64(hashes[row])))
    return mixed
