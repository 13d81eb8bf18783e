"""Tests each feature against noise, while the other features keep their signal.

Two tests share the error rate: one of the feature on its own, and one among rows that are alike
in the other features. docs/significance.md has the method and its calibration.
"""

from dataclasses import dataclass, replace

import numpy as np

from relief_core.data.notes import Note
from relief_core.data.table import Floats
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.stats.chances import best_of, p_values_of, q_values_of, with_extra, z_scores_of
from relief_core.stats.dependence import Dependence
from relief_core.stats.pairs import Pairs
from relief_core.stats.sample import draw
from relief_core.stats.significance.local import local_test
from relief_core.stats.significance.marginal import marginal_test

MARGINAL_ROWS = (1_000, 100_000)
MARGINAL_CELLS = 1 << 30
LOCAL_ROWS = 20_000
LOCAL_CELLS = 1 << 23
# Outside these limits not even a perfect interaction shows in the distances.
FEWEST_LOCAL_ROWS = 30
MOST_FEATURES_PER_ROW = 4
PAIRS_SHARE = 0.3


@dataclass(frozen=True)
class Significance:
    """The arrays are aligned with `prepared.columns`, and hold no NaN."""

    z_scores: Floats
    p_values: Floats
    q_values: Floats
    notes: list[Note]

    def by_column(self, prepared: Prepared) -> "Significance":
        """Over all the table's columns. One that is constant or left out has z 0, and p 1."""
        return replace(
            self,
            z_scores=prepared.by_column(self.z_scores, 0.0),
            p_values=prepared.by_column(self.p_values, 1.0),
            q_values=prepared.by_column(self.q_values, 1.0),
        )


def assess(prepared: Prepared, dependence: Dependence, pairs: Pairs, run: Run) -> Significance:
    count = prepared.space.n_features
    if not count:
        return Significance(np.zeros(0), np.zeros(0), np.zeros(0), [])
    notes = []

    sample = draw(prepared, dependence, int(np.clip(MARGINAL_CELLS // count, *MARGINAL_ROWS)))
    log_p, factors = marginal_test(prepared, sample, run.part(0, 0.3))
    rows_read = [len(sample.rows)]

    size = min(len(dependence.distinct), LOCAL_ROWS, LOCAL_CELLS // count)
    if count > 1 and size >= max(FEWEST_LOCAL_ROWS, count / MOST_FEATURES_PER_ROW):
        if size < len(sample.rows):
            sample = draw(prepared, dependence, size)
        local = local_test(prepared, sample, factors, run.part(0.3, 1))
        log_p = best_of(np.minimum(log_p, local), 0.5)
        rows_read.append(len(sample.rows))
    elif count > 1 and not pairs.scanned:
        notes.append(_untested_interactions(count))
    if rows_read[-1] < len(dependence.distinct):
        notes.append(_sampled(rows_read[-1], len(dependence.distinct)))

    if pairs.scanned:
        log_p = with_extra(log_p, pairs.by_feature(count), PAIRS_SHARE)
    return Significance(z_scores_of(log_p), p_values_of(log_p), q_values_of(log_p), notes)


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
