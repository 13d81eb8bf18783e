"""The order in which rows are searched: duplicates merged into points, and pools side by side."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.engine.difference import TIE
from relief_core.engine.space import Space


@dataclass(frozen=True)
class Points:
    """Point i stands for `counts[i]` equal rows, of which `rows[i]` is the first."""

    rows: Indices
    counts: Indices
    point_of: Indices

    @property
    def n_points(self) -> int:
        return len(self.rows)

    def hit_ranges(self, labels: Floats, hit_within: float) -> tuple[Indices, Indices]:
        """Where each point's hits start and stop. The points must be sorted by these labels."""
        ordered, reach = labels[self.rows], hit_within - TIE
        return ordered.searchsorted(ordered - reach, "right"), ordered.searchsorted(ordered + reach)

    def reordered(self, order: Indices) -> "Points":
        positions = np.empty_like(order)
        positions[order] = np.arange(len(order))
        return Points(self.rows[order], self.counts[order], positions[self.point_of])


def merge_rows(space: Space, labels: Floats) -> Points:
    """Points sorted by label. Rows merge only when their labels are equal too."""
    firsts, every_row = space.first_duplicates(labels), np.arange(space.n_rows)
    if firsts is None:
        points = Points(every_row, np.ones_like(every_row), every_row)
    else:
        is_first = firsts == every_row
        point_of = (is_first.cumsum() - 1)[firsts]
        points = Points(every_row[is_first], np.bincount(point_of), point_of)
    return points.reordered(labels[points.rows].argsort(kind="stable"))
