"""Finds the part of a window's column that lies where the baseline has few rows or none."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from relief_core.data.coding import rank_cells
from relief_core.data.table import Flags, Floats, Indices
from relief_core.drift.skill import long_run_variance

BINS = 20
FEWEST_BIN_ROWS = 10
# The baseline has few rows where the window is this much denser: a month is never so, of its year.
DENSITY_RATIO = 12


@dataclass(frozen=True)
class Overhang:
    """The sparse region holds the share `window` of the window's known cells, and `baseline` flags
    the baseline's. `size` is the part of that share which the baseline cannot account for."""

    window: float
    baseline: Flags
    size: float
    n_rows: int
    log_choices: float
    far: float


def overhang(baseline: Floats, window: Floats, categorical: bool) -> Overhang | None:
    """None if either side is empty."""
    known, window = ~np.isnan(baseline), window[~np.isnan(window)]
    if not (known.any() and len(window)):
        return None
    early, late, far = (_by_level if categorical else _by_range)(baseline[known], window)
    n_bins = int(max(early.max(), late.max())) + 1
    before, after = (np.bincount(bins, minlength=n_bins) / len(bins) for bins in (early, late))
    sparse = after > DENSITY_RATIO * before
    inside = np.zeros(len(baseline), np.bool_)
    inside[known] = sparse[early]
    size = float((after - DENSITY_RATIO * before)[sparse].sum())
    used = int(np.count_nonzero(after))
    choices = math.log(used) + _log_comb(used, int(sparse.sum()))
    return Overhang(float(after[sparse].sum()), inside, size, len(window), choices, far)


def is_beyond_chance(
    found: Overhang, baseline: Floats, units: Indices, ordered: bool, level: float, least: float
) -> bool:
    """Whether the overhang is at least `least`, and more than like rows would bring by chance."""
    if found.far >= least and found.far:
        return True
    size = min(found.size, found.window - _fullest_stretch(found)) if ordered else found.size
    if size <= 0 or size < least:
        return False
    ranks = rank_cells(baseline)
    known = ~np.isnan(ranks)
    # Rows that belong together are worth fewer independent ones.
    rows_per_draw = max(
        long_run_variance(ranks[known], units[known])[0] / (ranks[known].var() or 1), 1
    )
    early, late = known.sum() / rows_per_draw, max(found.n_rows / rows_per_draw, 1)
    few, many = found.baseline.sum() / rows_per_draw, found.window * late
    # Fisher's exact test. So far out, its first term is nearly all of it.
    log_p = _log_comb(early, few) + _log_comb(late, many) - _log_comb(early + late, few + many)
    return bool(log_p + found.log_choices <= math.log(level / 2))


def _fullest_stretch(found: Overhang) -> float:
    """The largest share in the region among the baseline's own stretches of the window's length."""
    length = min(found.n_rows, len(found.baseline))
    totals = np.concatenate([[0], found.baseline.cumsum()])
    return float((totals[length:] - totals[:-length]).max() / length)


def _by_level(baseline: Floats, window: Floats) -> tuple[Indices, Indices, float]:
    """Levels seen once share a bin with new ones, since they tell how often new ones come."""
    early, late = baseline.astype(np.intp), window.astype(np.intp)
    common = np.bincount(early, minlength=late.max() + 1) > 1
    bins = np.where(common, common.cumsum(), 0)
    return bins[early], bins[late], 0.0


def _by_range(baseline: Floats, window: Floats) -> tuple[Indices, Indices, float]:
    """Bins that the window fills equally, with a last one for the baseline's rows outside them.

    Also the window's share that is further from the baseline than the baseline is wide.
    """
    baseline, window = baseline / 4, window / 4  # so that no difference overflows
    seen = np.unique(baseline)
    low, high = seen[0], seen[-1]
    far = float((np.maximum(low - window, window - high) > high - low).mean())
    # A baseline that was rounded has no rows between its values, and that is no gap.
    nearest = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, window)]
    window = np.sort(np.where((window < low) | (window > high), window, nearest))
    count = int(np.clip(len(window) // FEWEST_BIN_ROWS, 1, BINS))
    tops = window[np.arange(1, count + 1) * (len(window) - 1) // count]
    # A value that fills a bin by itself shares it with no other.
    repeated = tops[1:][tops[1:] == tops[:-1]]
    tops = np.union1d(tops, window[np.maximum(np.searchsorted(window, repeated) - 1, 0)])
    early = np.where(baseline < window[0], len(tops), np.searchsorted(tops, baseline))
    return early, np.searchsorted(tops, window), far


def _log_comb(n: float, k: float) -> float:
    return float(-math.log(n + 1) - betaln(n - k + 1, k + 1))
