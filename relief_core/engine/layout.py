"""The order in which rows are searched: duplicates merged into points, and pools side by side."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.engine.space import Space


@dataclass(frozen=True)
class Layout:
    """Point i stands for `counts[i]` equal rows, of which `rows[i]` is the first."""

    rows: Indices
    counts: Indices
    point_of: Indices

    @property
    def n_points(self) -> int:
        return len(self.rows)

    def reordered(self, order: Indices) -> "Layout":
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return Layout(self.rows[order], self.counts[order], places[self.point_of])


def lay_out(space: Space, labels: Floats) -> Layout:
    """Points sorted by label. Rows merge only when their labels are equal too."""
    twins, every_row = space.twins(labels), np.arange(space.n_rows)
    if twins is None:
        layout = Layout(every_row, np.ones_like(every_row), every_row)
    else:
        is_first = twins == every_row
        point_of = (is_first.cumsum() - 1)[twins]
        layout = Layout(every_row[is_first], np.bincount(point_of), point_of)
    return layout.reordered(labels[layout.rows].argsort(kind="stable"))
