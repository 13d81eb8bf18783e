"""Finds the pairs of features that say more about the target together than apart.

A screen scores every pair roughly. The best get an exact test, whose q-values allow for
all the pairs screened, so the screen can cost power but never validity.
"""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from relief_core.data.notes import Note
from relief_core.data.table import Floats, Indices, ratio
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.stats.chances import FALSE_DISCOVERY_RATE, q_values_of, z_scores_of
from relief_core.stats.covariates import Adjustment, adjustment, responses
from relief_core.stats.dependence import Dependence
from relief_core.stats.inflation import paired_factors
from relief_core.stats.levels import MISSING
from relief_core.stats.pairs.bins import Bins, cut_bins
from relief_core.stats.pairs.grid import Pair, draw_grid
from relief_core.stats.pairs.interaction import WORTH_CONFIRMING, Interactions, find_interactions
from relief_core.stats.pairs.screen import best_pairs, screening_seconds
from relief_core.stats.pairs.tables import tabulate
from relief_core.stats.sample import TestedRows, draw

Scope: TypeAlias = Literal["auto", "all"]

# The screen lists rows as uint16.
FEWEST_ROWS, MOST_ROWS = 20, 20_000
# A little more than 1,600 rows of 10,000 features take.
AUTO_SECONDS = screening_seconds(1_600, 10_500)
MOST_CLASSES = 8
# The exact test takes about as long as screening this many pairs, ten times over.
PAIRS_PER_CANDIDATE = 50_000
CANDIDATES = (100, 2_000)
FEWEST_CANDIDATES_PER_CLASS = 30
BATCH_CELLS = 1 << 20
MOST_REPORTED, MOST_DRAWN = 100, 10


@dataclass(frozen=True)
class PairScan:
    """The best of the pairs `scanned`, best first, whether significant or not.

    `features` has a row of two indices into `prepared.columns` for each.
    """

    scanned: int = 0
    features: Indices = field(default_factory=lambda: np.zeros((0, 2), np.intp))
    log_p: Floats = field(default_factory=lambda: np.zeros(0))
    reported: list[Pair] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def z_scores(self) -> Floats:
        return z_scores_of(self.log_p)

    def by_feature(self, count: int) -> Floats:
        """The log p-value of each feature's best pair, allowing for all its partners."""
        best = np.zeros(count)
        np.minimum.at(best, self.features, self.log_p[:, None] + np.log(max(count - 1, 1)))
        return best


def scan_seconds(n_rows: int, n_features: int, scope: Scope) -> float:
    """On one core. 0 where `auto` declines."""
    seconds = screening_seconds(min(n_rows, MOST_ROWS), n_features)
    return seconds if scope == "all" or seconds <= AUTO_SECONDS else 0.0


def find_pairs(
    prepared: Prepared, dependence: Dependence, scope: Scope | None, run: Run
) -> PairScan:
    count, n_rows = prepared.space.n_features, len(dependence.distinct)
    if scope is None or count < 2 or n_rows < FEWEST_ROWS:
        return PairScan()
    scanned = count * (count - 1) // 2
    if not scan_seconds(n_rows, count, scope):
        return PairScan(notes=[_not_scanned(n_rows, count)])

    sample = draw(prepared, dependence, MOST_ROWS)
    bins = cut_bins(prepared.space, sample.rows, run.part(0, 0.05))
    series, classes = responses(prepared, sample.rows, MOST_CLASSES)
    if fixed := adjustment(prepared, sample.rows):
        series = fixed.residuals(series) + series.mean(axis=1, keepdims=True)

    keep = int(np.clip(scanned // PAIRS_PER_CANDIDATE, *CANDIDATES))
    keep = max(keep // len(series), FEWEST_CANDIDATES_PER_CLASS)
    if scanned <= keep:
        candidates = np.column_stack(np.triu_indices(count, 1))
    else:
        strata = _strata(prepared, sample.rows, series[0])
        candidates = best_pairs(bins, prepared.categorical, strata, keep, run.part(0.05, 0.95))
    if not len(candidates):
        return PairScan(scanned)

    def test(batch: Indices) -> Floats:
        return _test(prepared, sample, bins, series, fixed, batch)

    n_batches = min(-(-len(candidates) * len(series) * len(sample.rows) // BATCH_CELLS), keep)
    batches = [batch for batch in np.array_split(candidates, n_batches) if len(batch)]
    by_series = np.concatenate(list(run.part(0.95, 1).map(test, batches)))
    log_p = np.minimum(by_series.min(axis=1) + np.log(len(series)), 0)
    order = np.argsort(log_p, kind="stable")
    candidates, log_p, best_series = (
        candidates[order],
        log_p[order],
        by_series.argmin(axis=1)[order],
    )

    reported: list[Pair] = []
    z_scores, q_values = z_scores_of(log_p), q_values_of(log_p, scanned)
    for at in np.flatnonzero(q_values <= FALSE_DISCOVERY_RATE)[:MOST_REPORTED].tolist():
        features = np.array(sorted(candidates[at], key=lambda feature: prepared.names[feature]))
        grid = None
        if at < MOST_DRAWN:
            of_class = None if classes is None else int(classes[best_series[at]])
            codes = bins.codes[features].astype(np.intp)
            grid = draw_grid(prepared, sample.rows, features, codes, of_class)
        names = [prepared.names[feature] for feature in features.tolist()]
        z_score, q_value = float(z_scores[at]), float(q_values[at])
        reported.append(Pair(features=names, z_score=z_score, q_value=q_value, grid=grid))
    return PairScan(scanned, candidates, log_p, reported)


def _strata(prepared: Prepared, rows: Indices, response: Floats) -> list[Indices]:
    """The classes, with the rarest pooled, or else the lowest and the highest third."""
    if prepared.target.task == "regression":
        order, third = np.argsort(response, kind="stable"), len(rows) // 3
        return [order[:third], order[-third:]]
    classes = prepared.target.classes[rows]
    positions = np.argsort(-np.bincount(classes), kind="stable").argsort()
    codes = np.minimum(positions, MOST_CLASSES - 1)[classes]
    return [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]


def _test(
    prepared: Prepared,
    sample: TestedRows,
    bins: Bins,
    series: Floats,
    fixed: Adjustment | None,
    pairs: Indices,
) -> Floats:
    """The log p-value of each pair with each series."""
    features, local = np.unique(pairs, return_inverse=True)
    codes, widths = bins.codes[features], np.count_nonzero(bins.counts[features], axis=1)
    categorical = prepared.categorical[features]
    values = np.ascontiguousarray(prepared.space.select(features).dense(sample.rows).T)
    values[categorical] = 0
    members = local.reshape(-1, 2).repeat(len(series), axis=0)
    tests = np.column_stack([members, np.arange(len(members)) % len(series)])
    if fixed:
        means = ratio(np.nansum(values, axis=1), (values == values).sum(axis=1))
        series = fixed.restored(
            series[tests[:, 2]], np.nan_to_num(values - means[:, None])[members]
        )
        tests[:, 2] = np.arange(len(tests))
    side = max(int(widths.max()), 1)
    found = find_interactions(
        tabulate(codes, values, series, tests, side),
        rough=(categorical & (widths > 3))[members].any(axis=1),
        measured=(~categorical & (widths > 3))[members].all(axis=1),
        n_classes=len(series) if prepared.target.task == "classification" else 0,
    )
    factors = np.ones(len(tests))
    if sample.dependent and len(chosen := np.flatnonzero(found.log_p(factors) < WORTH_CONFIRMING)):
        cells = codes[members[chosen]].astype(np.intp)
        factors[chosen] = _factors(sample, found, chosen, cells, side, series[tests[chosen, 2]])
    return found.log_p(factors).reshape(len(pairs), -1)


def _factors(
    sample: TestedRows,
    found: Interactions,
    chosen: Indices,
    codes: Indices,
    side: int,
    series: Floats,
) -> Floats:
    """How far dependent rows widen the variance of each chosen pair's pattern x residual."""
    known = (codes != MISSING).all(axis=1)
    cells = chosen[:, None], (codes[:, 0] * side + codes[:, 1]) * known
    residuals = (series - found.additive[cells]) * known
    return paired_factors(sample, found.pattern[cells] * known, residuals)


def _not_scanned(n_rows: int, count: int) -> Note:
    seconds = scan_seconds(n_rows, count, "all")
    message = (
        f"The {count * (count - 1) // 2:,} pairs of features were not scanned for interactions, "
        f"which would take about {seconds:,.0f} s of one core. Set `pairs` to `all` to scan them."
    )
    return Note(code="pairs_not_scanned", message=message)
