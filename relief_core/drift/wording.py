"""Numbers and moves, in words."""

import math
from collections.abc import Sequence

import numpy as np

from relief_core.data.notes import listed
from relief_core.data.table import Floats

# A factor or an offset explains a move if it predicts the new spread to within this ratio.
SPREAD_TOLERANCE = 3
DIGITS = 3
ALL_DIGITS = 15


def number(value: float, digits: int = DIGITS) -> str:
    """Rounded, with no exponent where people would write none."""
    if not 1 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    return f"{float(f'{value:.{digits}g}'):,.15g}"


def digits_to_tell_apart(values: Sequence[float]) -> int:
    """To three digits, the years 2011 and 2012 would both be 2,010."""
    for digits in range(DIGITS, ALL_DIGITS):
        if len({number(value, digits) for value in values}) == len(set(values)):
            return digits
    return ALL_DIGITS


def times(factor: float) -> str:
    """A factor near a power of ten is given as that power, since units differ by those."""
    power = round(math.log10(factor))
    if power and abs(math.log10(factor) - power) < 0.2:
        factor = 10.0**power
    return f"about {number(factor, 2)} times"


def offset(step: float) -> str:
    return f"about {number(abs(step), 2)} {'above' if step > 0 else 'below'}"


def move(baseline: Floats, window: Floats, labels: Sequence[str] | None) -> str:
    """What follows a column's name in a sentence."""
    if labels is not None:
        before, after = (level_shares(side, len(labels)) for side in (baseline, window))
        order = np.argsort(before - after, kind="stable")
        risen = [labels[code] for code in order if after[code] > 2 * before[code]]
        return f"now often holds {listed(risen)}"
    before, after = (
        np.nanquantile(side, [0.1, 0.5, 0.9], method="lower") for side in (baseline, window)
    )
    with np.errstate(all="ignore"):
        widening, factor, step = (
            np.ptp(after) / np.ptp(before),
            after[1] / before[1],
            after[1] - before[1],
        )
        if abs(before[1]) < np.ptp(before) / 10 and abs(after[1]) < np.ptp(after) / 5:
            factor = widening  # Values around zero show a factor only in their spread.
        misfits = np.nan_to_num(abs(np.log([widening / factor, widening])), nan=np.inf)
    if misfits.min() < math.log(SPREAD_TOLERANCE) and np.isfinite(step):
        if misfits[0] < misfits[1] and not 0.5 < factor < 2:
            return f"is {times(factor)} its baseline values, as if its unit had changed"
        return f"is {offset(step)} its baseline values"
    ends = [after[0], after[2], before[0], before[2]]
    low, high, old_low, old_high = (number(end, digits_to_tell_apart(ends)) for end in ends)
    return (
        f"now lies mostly between {low} and {high}, against {old_low} and {old_high} in the "
        "baseline"
    )


def level_shares(codes: Floats, n_levels: int) -> Floats:
    known = codes[~np.isnan(codes)].astype(np.intp)
    return np.bincount(known, minlength=n_levels) / max(len(known), 1)
