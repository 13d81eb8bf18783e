"""Keeps "nothing here" apart from "these rows cannot tell"."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from relief_core.data.notes import NAMES_SHOWN, Note, counted, listed
from relief_core.data.table import Floats
from relief_core.preparation.prepared import Prepared
from relief_core.stats.chances import FALSE_DISCOVERY_RATE, q_values_of
from relief_core.stats.sample import TestedRows
from relief_core.stats.significance.marginal import Marginal
from relief_core.stats.significance.series import TargetSeries

FeatureVerdict: TypeAlias = Literal["related", "noise", "unclear"]

# A feature is called noise only if a correlation of this size would probably have been selected.
TELLING_CORRELATION, POWER = 0.3, 0.8
NEAR_MISS = 0.15
MORE_GROUPS = "more groups would help, but not more rows in each"
MORE_TIME = (
    "a longer period would help, or `group` if neighbouring rows are of one subject, or "
    "`independent_rows` if their order means nothing"
)


def judge(
    prepared: Prepared, target: TargetSeries, marginal: Marginal, log_p: Floats, q_values: Floats
) -> tuple[NDArray[Any], list[Note]]:
    """Each feature's verdict, and a note on what would settle the unclear ones."""
    level, sample = FALSE_DISCOVERY_RATE, target.sample
    needed = ((ndtri(POWER) - ndtri(level / 2 / len(log_p))) / TELLING_CORRELATION) ** 2
    rows = marginal.known_rows * _balance(prepared, sample)
    if target.adjustment:
        rows *= 1 - target.adjustment.basis.shape[1] / len(sample.rows)
    open_ = q_values > level
    too_few = open_ & (rows < needed)
    discounted = (q_values_of(marginal.naive) <= level) & (marginal.factors > 1)
    dependent = open_ & ~too_few & (discounted | (rows / marginal.factors < needed))
    near = open_ & (q_values <= NEAR_MISS) & (log_p <= np.log(level))
    unclear = too_few | dependent | near

    verdicts = np.full(len(log_p), "noise", object)
    verdicts[unclear], verdicts[~open_] = "unclear", "related"
    if not unclear.any():
        return verdicts, []
    cures = []
    if too_few.any():
        effective_rows = float(np.median((rows / marginal.factors)[too_few]))
        wanted = len(sample.rows) * needed / max(effective_rows, 1)
        wanted = np.ceil(wanted / 10 ** (digits := int(np.log10(wanted)) - 1)) * 10**digits
        cures.append(f"about {wanted:,.0f} rows like these, with a target, would be enough to tell")
    if dependent.any() or (sample.dependent and too_few.any()):
        cures += [MORE_GROUPS] * sample.grouped + [MORE_TIME] * sample.ordered
    best_first = np.flatnonzero(unclear)[log_p[unclear].argsort(kind="stable")]
    names = listed(
        [prepared.names[at] for at in best_first[:NAMES_SHOWN].tolist()], len(best_first)
    )
    advice = "; ".join(cures) or "more rows would settle it, as the evidence falls just short"
    message = (
        f"These rows cannot tell whether {counted(len(best_first), 'feature')} "
        f"{'matters' if len(best_first) == 1 else 'matter'}: {names}. "
        f"{advice[0].upper()}{advice[1:]}."
    )
    return verdicts, [Note(code="unclear_features", message=message)]


def _balance(prepared: Prepared, sample: TestedRows) -> float:
    """What a row is worth beside one of two equal classes: less, where one class is most rows."""
    if prepared.target.task == "regression":
        return 1.0
    share = max(np.bincount(prepared.target.classes[sample.rows]).max() / len(sample.rows), 0.5)
    return float(4 * share * (1 - share))
