"""A column's values on both sides, in a few bins."""

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.drift.pool import PooledRows
from relief_core.drift.report import Histogram
from relief_core.drift.wording import digits_to_tell_apart, number

BINS = 10


def histogram(pool: PooledRows, name: str) -> Histogram:
    sides, labels = pool.sides(name), pool.levels(name)
    known = [side[~np.isnan(side)] for side in sides]
    bins, titles = _by_range(known) if labels is None else _by_level(known, list(labels))
    counts = [np.bincount(side, minlength=len(titles)).tolist() for side in bins]
    missing = [len(side) - len(cells) for side, cells in zip(sides, known, strict=True)]
    if any(missing):
        titles, counts = (
            [*titles, "missing"],
            [[*c, m] for c, m in zip(counts, missing, strict=True)],
        )
    before, after = ([round(count / sum(side), 4) for count in side] for side in counts)
    return Histogram(name=name, bins=titles, baseline=before, window=after)


def _by_level(sides: list[Floats], labels: list[str]) -> tuple[list[Indices], list[str]]:
    codes = [side.astype(np.intp) for side in sides]
    shares = np.add(
        *(np.bincount(side, minlength=len(labels)) / max(len(side), 1) for side in codes)
    )
    shown = np.argsort(-shares, kind="stable")[: min(BINS, np.count_nonzero(shares))]
    bins = np.full(len(labels), len(shown))
    bins[shown] = np.arange(len(shown))
    other = ["other"] if len(shown) < np.count_nonzero(shares) else []
    return [bins[side] for side in codes], [*(labels[code] for code in shown), *other]


def _by_range(sides: list[Floats]) -> tuple[list[Indices], list[str]]:
    """Each side sets half of the edges, so both show however far apart they are."""
    values = np.unique(np.concatenate(sides))
    tops = values
    if len(values) > BINS:
        steps = np.linspace(0, 1, BINS + 1)[1:]
        edges = [np.quantile(side, steps, method="lower") for side in sides if len(side)]
        tops = np.unique(np.sort(np.concatenate(edges))[len(edges) - 1 :: len(edges)])
    bottoms = values[np.searchsorted(np.searchsorted(tops, values), np.arange(len(tops)))]
    digits = digits_to_tell_apart(tops.tolist())
    lows, highs = ([number(end, digits) for end in ends.tolist()] for ends in (bottoms, tops))
    titles = [
        high if low == high else f"{low} to {high}" for low, high in zip(lows, highs, strict=True)
    ]
    return [np.searchsorted(tops, side) for side in sides], titles
