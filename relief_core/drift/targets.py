"""The ways in which a target breaks: stuck, recoded, swapped or rescaled."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from relief_core.data.notes import listed
from relief_core.data.table import Floats
from relief_core.drift.losses import Loss, one_hot
from relief_core.drift.pool import PooledRows
from relief_core.drift.stuck import chance_of_standing_still
from relief_core.drift.wording import ALL_DIGITS, level_shares, number, offset, times
from relief_core.stats.dependence import Dependence

FEWEST_RECODED_ROWS = 10
MOST_SWAPPED_CLASSES = 256


class Repair(NamedTuple):
    """The window's targets with a suspected change undone, and that change in words."""

    targets: Floats
    message: str


def sticking(pool: PooledRows, dependence: Dependence, level: float) -> str | None:
    name = pool.request.target
    (baseline, window), labels = pool.sides(name), pool.levels(name)
    if (window != window[0]).any():
        return None
    # Units in a random order, since a file may be sorted by its target.
    keys = np.random.default_rng(0).permutation(len(baseline))[dependence.units]
    if chance_of_standing_still(baseline[np.argsort(keys, kind="stable")], window) > level:
        return None
    value = f"'{labels[int(window[0])]}'" if labels else number(window[0], ALL_DIGITS)
    return (
        f"'{name}' is stuck at {value}, which {(baseline == window[0]).mean():.0%} of the "
        "baseline's rows have, so no model can be judged or retrained on these rows."
    )


def recoding(pool: PooledRows) -> str | None:
    """Classes that have gone, while new ones hold about as many rows."""
    name = pool.request.target
    if (labels := pool.levels(name)) is None:
        return None
    before, after = (level_shares(side, len(labels)) for side in pool.sides(name))
    n_rows = len(pool.window_rows)
    new = (before == 0) & (after * n_rows >= FEWEST_RECODED_ROWS)
    gone = (after == 0) & (before * n_rows >= FEWEST_RECODED_ROWS)
    if not (gone.any() and after[new].sum() >= before[gone].sum() / 3):
        return None
    now, then = (
        listed([labels[code] for code in np.flatnonzero(side).tolist()]) for side in (new, gone)
    )
    return (
        f"'{name}' holds {now} in {after[new].sum():.0%} of the rows and no longer {then}, as if "
        "it had been recoded. No model built on the baseline can predict those rows."
    )


def swapping(pool: PooledRows, votes: Any) -> Repair | None:
    name = pool.request.target
    window, labels, n_classes = pool.sides(name)[1], pool.levels(name) or (), votes.shape[1]
    if n_classes > MOST_SWAPPED_CLASSES:
        return None
    agreement = (one_hot(window, n_classes).T @ votes).toarray()
    meant = np.arange(len(labels))
    # Among equal matchings, a class stays itself.
    meant[:n_classes] = linear_sum_assignment(agreement + 1e-6 * np.eye(n_classes), maximize=True)[
        1
    ]
    swapped = [labels[code] for code in np.flatnonzero(meant != np.arange(len(labels))).tolist()]
    message = f"The classes {listed(swapped)} of '{name}' seem to have changed places."
    return Repair(meant[window.astype(np.intp)].astype(np.float64), message) if swapped else None


def rescaling(pool: PooledRows, loss: Loss, votes: Floats, expected: float) -> Repair | None:
    """Gives the targets the mean and spread that the baseline leads one to expect of these rows."""
    name, (centre, unit) = pool.request.target, loss.centre_and_unit
    window = loss.standard(pool.sides(name)[1])
    if not (spread := np.sqrt(votes.var() + max(expected, 0))) or not (
        widening := window.std() / spread
    ):
        return None
    restored = votes.mean() + (window - window.mean()) / widening
    origin = centre / unit
    step, usual = window.mean() - votes.mean(), votes.mean() + origin
    factor = (usual + step) / usual if abs(usual) > spread / 2 else widening
    if factor > 0 and abs(np.log(widening / factor)) < abs(np.log(widening)):
        change = times(factor)
    else:
        change = offset(step * unit)
    message = (
        f"'{name}' is {change} what such rows had in the baseline, as if it had been rescaled."
    )
    return Repair(centre + unit * restored, message)
