"""How far apart the numeric targets of each pair are."""

import numpy as np

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.points import Points
from relief_core.engine.space import Pairs
from relief_core.runtime.compiling import kernel


class TargetDiffs:
    """A neighbour stands for its duplicates, whose targets differ, so its diff is their mean."""

    def __init__(self, points: Points, values: Floats) -> None:
        self.values, self.point_of = values, points.point_of
        self.has_duplicates = points.n_points < len(values)
        if self.has_duplicates:
            self.by_point = values[np.lexsort([values, points.point_of])]
            self.running = np.concatenate([[0], self.by_point.cumsum()])
            self.starts = np.concatenate([[0], points.counts.cumsum()])

    def of(self, pairs: Pairs) -> Floats:
        targets = pairs.targets.repeat(np.diff(pairs.starts))
        if not self.has_duplicates:
            return abs(self.values[targets] - self.values[pairs.neighbours])
        others = self.point_of[pairs.neighbours]
        is_own = others == self.point_of[targets]
        first, stop = self.starts[others], self.starts[others + 1]
        return _mean_diffs(self.values[targets], first, stop, is_own, self.by_point, self.running)


@kernel
def _mean_diffs(
    own: Floats, first: Indices, stop: Indices, is_own: Flags, ordered: Floats, running: Floats
) -> Floats:
    """The mean of |own - v| over each run of ordered values, less the row itself."""
    diffs = np.empty(len(own))
    for pair, value in enumerate(own):
        start, end = first[pair], stop[pair]
        if ordered[start] == ordered[end - 1]:
            diffs[pair] = abs(value - ordered[start])
            continue
        middle = start + np.searchsorted(ordered[start:end], value)
        below = value * (middle - start) - (running[middle] - running[start])
        above = (running[end] - running[middle]) - value * (end - middle)
        mean = (below + above) / (end - start - is_own[pair])
        # Rounding must not leave a trace of weight where the diff is the whole range.
        diffs[pair] = mean if mean < 1 - 1e-12 else 1.0
    return diffs
