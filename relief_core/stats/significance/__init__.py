"""Tests each feature against noise, while the other features keep their signal.

Two tests share the error rate: one of the feature on its own, and one among rows that are alike
in the other features. The feature's best pair adds to them. docs/significance.md has the method
and its calibration.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from relief_core.data.notes import Note, notes_on
from relief_core.data.table import Flags, Floats
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.stats.chances import (
    FALSE_DISCOVERY_RATE,
    best_of,
    p_values_of,
    q_values_of,
    with_extra,
    z_scores_of,
)
from relief_core.stats.covariates import MOST_ADJUSTED_ROWS
from relief_core.stats.dependence import Dependence
from relief_core.stats.pairs import PairScan
from relief_core.stats.sample import draw
from relief_core.stats.significance.local import local_test
from relief_core.stats.significance.marginal import Marginal, marginal_test
from relief_core.stats.significance.series import TargetSeries
from relief_core.stats.significance.verdicts import judge

Evidence: TypeAlias = Literal["values", "missingness", "neighbours", "pair"]

MARGINAL_ROWS = (1_000, 100_000)
MARGINAL_CELLS = 1 << 30
LOCAL_ROWS = 20_000
LOCAL_CELLS = 1 << 23
# Outside these limits not even a perfect interaction shows in the distances.
FEWEST_LOCAL_ROWS = 30
MOST_FEATURES_PER_ROW = 4
LOCAL_SHARE, PAIRS_SHARE = 0.5, 0.3
# The earlier rows of a stepped target mostly share its value, so its interactions seldom show.
STEPPED_SHARE = 0.05


@dataclass(frozen=True)
class Significance:
    """The arrays are aligned with `prepared.columns`, and hold no NaN.

    `verdicts` holds a `FeatureVerdict` for each feature, and `evidence` the strongest `Evidence`
    for a related one, or else None.
    """

    z_scores: Floats
    p_values: Floats
    q_values: Floats
    verdicts: NDArray[Any]
    evidence: NDArray[Any]
    notes: list[Note]

    def by_column(self, prepared: Prepared) -> "Significance":
        """Over all the table's columns. One that is constant or left out has z 0, and p 1."""
        verdicts, evidence = np.full((2, len(prepared.table.names)), None)
        verdicts[prepared.columns], verdicts[prepared.constant] = self.verdicts, "noise"
        evidence[prepared.columns] = self.evidence
        return Significance(
            z_scores=prepared.by_column(self.z_scores, 0.0),
            p_values=prepared.by_column(self.p_values, 1.0),
            q_values=prepared.by_column(self.q_values, 1.0),
            verdicts=verdicts,
            evidence=evidence,
            notes=self.notes,
        )


def assess(prepared: Prepared, dependence: Dependence, pairs: PairScan, run: Run) -> Significance:
    count, n_rows = prepared.space.n_features, len(dependence.distinct)
    if not count:
        none = np.zeros(0)
        return Significance(none, none, none, none, none, [])
    notes = []

    size = int(np.clip(MARGINAL_CELLS // count, *MARGINAL_ROWS))
    if prepared.covariates:
        size = min(size, MOST_ADJUSTED_ROWS)
    target = TargetSeries(prepared, draw(prepared, dependence, size))
    marginal = marginal_test(prepared.space, target, run.part(0, 0.3))
    if dependence.group_feature is not None:
        _retest_group_column(prepared, dependence, size, marginal, run.part(0.3, 0.3))
    log_p, local, paired = marginal.log_p, np.zeros(count), pairs.by_feature(count)
    rows_read = len(target.sample.rows)

    size = min(n_rows, LOCAL_ROWS, LOCAL_CELLS // count)
    if count > 1 and size >= max(FEWEST_LOCAL_ROWS, count / MOST_FEATURES_PER_ROW):
        sample = draw(prepared, dependence, size) if size < rows_read else target.sample
        local = local_test(prepared, sample, marginal.factors, run.part(0.3, 1))
        share = STEPPED_SHARE if target.stepped else LOCAL_SHARE
        log_p = np.minimum(best_of(log_p, 1 - share), best_of(local, share))
        rows_read = len(sample.rows)
    elif count > 1 and not pairs.scanned:
        notes.append(_untested_interactions(count))
    if rows_read < n_rows:
        notes.append(_sampled(rows_read, n_rows))
    if pairs.scanned:
        log_p = with_extra(log_p, paired, STEPPED_SHARE if target.stepped else PAIRS_SHARE)

    q_values = q_values_of(log_p)
    verdicts, doubts = judge(prepared, target, marginal, log_p, q_values)
    evidence = _evidence(marginal, local, paired, log_p, q_values <= FALSE_DISCOVERY_RATE)
    notes += doubts + _telling_gaps(prepared, evidence)
    return Significance(z_scores_of(log_p), p_values_of(log_p), q_values, verdicts, evidence, notes)


def _retest_group_column(
    prepared: Prepared, dependence: Dependence, size: int, marginal: Marginal, run: Run
) -> None:
    """That the groups differ is the very claim of their own column, and each row bears on it."""
    sample = draw(prepared, replace(dependence, groups=None, block_length=1), size)
    feature = np.array([dependence.group_feature])
    own = marginal_test(prepared.space.select(feature), TargetSeries(prepared, sample), run)
    for name, values in vars(own).items():
        getattr(marginal, name)[feature] = values


def _evidence(
    marginal: Marginal, local: Floats, paired: Floats, log_p: Floats, related: Flags
) -> NDArray[Any]:
    """The simplest evidence that would do alone, or failing that the strongest."""
    kinds: list[Evidence] = ["missingness", "values", "pair", "neighbours"]
    by_missingness = marginal.missingness <= marginal.log_p
    strengths = np.array([marginal.log_p * by_missingness, marginal.log_p, paired, local])
    enough = np.log(FALSE_DISCOVERY_RATE * LOCAL_SHARE * max(related.mean(), 1 / len(log_p)))
    evidence: NDArray[Any] = np.array(kinds, object)[np.maximum(strengths, enough).argmin(axis=0)]
    evidence[~related] = None
    return evidence


def _telling_gaps(prepared: Prepared, evidence: NDArray[Any]) -> list[Note]:
    names = [prepared.names[at] for at in np.flatnonzero(evidence == "missingness").tolist()]
    message = (
        "Whether the cell is missing says more about the target than its value does in {}. Check "
        "that cells will go missing in the same way when you use the result."
    )
    return notes_on(informative_missingness=(names, message))


def _untested_interactions(count: int) -> Note:
    message = (
        f"With {count:,} features and these rows no interaction can be told from noise, so the "
        "p-values judge each feature on its own. The weights still take interactions into account."
    )
    return Note(code="interactions_untested", message=message)


def _sampled(size: int, n_rows: int) -> Note:
    message = (
        f"To bound its cost, the significance test rests in part on a sample of {size:,} of the "
        f"{n_rows:,} rows, so a very faint effect may not be significant."
    )
    return Note(code="significance_sampled", message=message)
