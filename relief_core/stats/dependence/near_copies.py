"""Finds rows that are nearly copies of each other, as repeat visits and augmented data are.

Among independent rows in m dimensions, m k log(d[k + 1] / d[k]) is a standard exponential for the
distances d to a row's nearest neighbours. Near copies leave a gap that is far too wide for that.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from relief_core.data.sampling import some_rows
from relief_core.data.table import Floats, Indices
from relief_core.engine.nearest import NearestSearch
from relief_core.engine.options import Options
from relief_core.engine.search import TargetRows
from relief_core.engine.space import Space
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run

FEWEST_ROWS, FEWEST_GROUPS = 40, 16
PROBE_ROWS, PROBE_FEATURES, SHELL_ROWS = 48, 128, 50_000
# The gap is sought among the nearer half of these neighbours. The further half gives m.
NEIGHBOURS = 64
LEAST_SURPRISE, LEAST_RATIO = 8.0, 1.25
LEAST_SHARE = 0.25
# Where more rows than this are chained into larger groups than the probe could see, no gap is real.
MOST_CHAINED = 0.05
LINKS = 8
BLOCK_ROWS = 32


def find_near_copies(prepared: Prepared, rows: Indices, run: Run) -> Indices | None:
    """A group for each of `rows`, or None if few of them have a near copy."""
    if len(rows) < FEWEST_ROWS:
        return None
    space = prepared.space.select(some_rows(prepared.space.n_features, PROBE_FEATURES))
    space = replace(space.take(rows) if len(rows) < space.n_rows else space, options=Options())
    if not (radius := _radius(space)):
        return None
    groups = _link(space, radius, run)
    sizes = np.bincount(groups)
    if sizes[sizes > NEIGHBOURS / 2].sum() > MOST_CHAINED * len(rows):
        return None
    # Clumps that are the classes themselves are the signal.
    fewest = max(FEWEST_GROUPS, 2 * len(prepared.target.labels))
    return groups if np.count_nonzero(sizes > 1) >= fewest else None


def _radius(space: Space) -> float:
    """A distance that near copies are within and other rows beyond. 0 if there is none."""
    count = min(NEIGHBOURS, space.n_rows // 2)
    distances = space.distances(*_probes(space))
    distances[distances == 0] = np.inf
    nearest = np.sort(np.partition(distances, count, axis=1)[:, :count], axis=1)
    nearest = nearest[np.isfinite(nearest[:, -1])]
    half = count // 2
    dimensions = np.log(2) / np.maximum(np.log(nearest[:, -1] / nearest[:, half - 1]), 1e-3)
    inner, outer = nearest[:, :half], _less_a_step(space, nearest[:, 1 : half + 1])
    gaps = np.log(np.maximum(outer / inner, 1))
    surprises = dimensions[:, None] * np.arange(1, half + 1) * gaps * (gaps > np.log(LEAST_RATIO))
    clumped = np.flatnonzero(surprises.max(axis=1) > LEAST_SURPRISE)
    if len(clumped) < LEAST_SHARE * PROBE_ROWS:
        return 0.0
    widest = clumped, surprises[clumped].argmax(axis=1)
    return float(np.sqrt(np.median(inner[widest]) * np.median(outer[widest])))


def _probes(space: Space) -> tuple[Indices, Indices]:
    """Some rows, by their hashes so that order changes nothing, and those to measure them against.

    Near copies are equally far from any row, so a long table is cut down to a shell around one.
    """
    hashes = space.fingerprints
    inner = shell = np.arange(space.n_rows)
    if space.n_rows > SHELL_ROWS:
        radii = space.distances(np.array([hashes.argmin()]), shell)[0]
        radii = np.abs(radii - np.median(radii))
        order = np.argpartition(radii, [SHELL_ROWS // 10, SHELL_ROWS])
        inner, shell = order[: SHELL_ROWS // 10], np.sort(order[:SHELL_ROWS])
    first = np.argpartition(hashes[inner], min(PROBE_ROWS, len(inner) - 1))[:PROBE_ROWS]
    return inner[first], shell


def _less_a_step(space: Space, distances: Floats) -> Floats:
    """One step of a discrete feature is a gap between independent rows too."""
    features = space.features
    sizes = np.where(features.categorical, 1, 1 / np.where(features.steps, features.steps, np.inf))
    steps = np.unique(np.append(sizes * space.geometry.weight, 0))
    return np.asarray(distances - steps[np.searchsorted(steps, distances * (1 + 1e-9)) - 1])


def _link(space: Space, radius: float, run: Run) -> Indices:
    """The connected groups, where each row is linked to its nearest few within the radius."""
    n_rows, links, lots = space.n_rows, [], space.fingerprints / 2.0**64
    search = NearestSearch(space, np.zeros(n_rows, np.intp), np.ones(LINKS), run.part(0, 0))

    def collect(rows: Indices, shares: Floats) -> Floats:
        found = search.pairs(rows)
        # Thousands may tie, as where most cells are 0 or missing. A few join the group as well.
        sizes = np.diff(found.starts)
        kept = lots[found.neighbours] * sizes.repeat(sizes) <= NEIGHBOURS
        for first in range(0, len(rows), BLOCK_ROWS):
            block = rows[first : first + BLOCK_ROWS]
            listed = slice(found.starts[first], found.starts[first + len(block)])
            others = np.unique(found.neighbours[listed][kept[listed]])
            own, other = np.nonzero(space.distances(block, others) <= radius)
            links.append((block[own], others[other]))
        return np.zeros(())

    everyone = np.arange(n_rows)
    search.total(
        collect, TargetRows(everyone, np.ones(n_rows)), everyone.astype(float), run.alone()
    )
    ends = tuple(np.concatenate(side) for side in zip(*links, strict=True))
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), (n_rows, n_rows))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)
