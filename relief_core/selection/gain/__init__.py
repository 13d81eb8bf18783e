"""Ranks features by what each adds, among a row's neighbours, to the features above it.

docs/ranking.md has the method and its measured skill.
"""

from dataclasses import dataclass, replace

import numpy as np

from relief_core.algorithms.base import best_first
from relief_core.data.table import Floats, Indices
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.selection.gain.chance import luck
from relief_core.selection.gain.forward import DECIMALS, FAINT_SHARE, ForwardSearch
from relief_core.selection.gain.pool import (
    SCREENED_CELLS,
    SEARCHED_FEATURES,
    Pool,
    choose_pool,
    own_evidence,
    screen,
)
from relief_core.selection.gain.predictor import Predictor
from relief_core.selection.gain.rows import FOLDS, MOST_ROWS, choose_rows
from relief_core.selection.gain.shortlist import Shortlist, explained_by, find_shortlist, gains_of
from relief_core.selection.gain.stand_ins import find_stand_ins
from relief_core.stats.dependence import Dependence
from relief_core.stats.pairs import PairScan

RANKED_BY_SEARCH = 10


@dataclass(frozen=True)
class Gains:
    """In features of the space. `order` begins with the shortlist, and only that has `gains`.

    `alone` is the share of the variation that each explains on its own.
    """

    order: Indices
    gains: Floats
    alone: Floats
    _pool: Pool
    _predictor: Predictor
    _found: Shortlist

    @property
    def shortlist(self) -> Indices:
        return self._pool.features[self._found.features]

    @property
    def sharpness(self) -> list[float]:
        """Each shortlisted feature's factor in the distance."""
        return [self._found.fit.sharpness[feature] for feature in self._found.features]

    @property
    def noise_floor(self) -> float:
        """Noise rarely has more `alone`."""
        return luck(len(self.alone)) / 2 / len(self._predictor.rows)

    @property
    def shuffled_rows(self) -> Indices:
        rows = self._predictor.rows.rows
        return np.random.default_rng(0).permutation(rows)

    def explained(self, run: Run) -> float:
        return explained_by(self._found, self._predictor, self._pool.leads, run)

    def stand_ins(self) -> dict[int, list[int]]:
        features = self._pool.features
        ranks = self.order.argsort()[features]
        found = find_stand_ins(
            self._predictor.coded, self._found.features, ranks, self.alone[features]
        )
        return {
            int(features[leader]): features[others].tolist() for leader, others in found.items()
        }


def gain_seconds(n_rows: int, n_features: int) -> float:
    """Roughly, on one core: hashing the rows, coding the features, and the search."""
    read = min(n_rows, MOST_ROWS)
    hashing = n_rows * min(n_features, SEARCHED_FEATURES) * 8e-9
    return (
        hashing
        + min(read * n_features, SCREENED_CELLS) * 5e-8
        + 0.01
        + read * (read + 3_000) * 1e-8
    )


def rank_by_gain(
    prepared: Prepared,
    dependence: Dependence,
    weights: Floats,
    pairs: PairScan,
    run: Run,
    z_scores: Floats | None = None,
    searched: int = RANKED_BY_SEARCH,
) -> Gains:
    """`weights` and the test's `z_scores` are by feature of the space, which must have some.

    The search goes on past the shortlist until it has ranked `searched` features.
    """
    space, names = prepared.space, prepared.names
    hints = [best_first(each, names) for each in (weights, z_scores) if each is not None]
    heaviest = np.sort(hints[0][:SEARCHED_FEATURES])
    rows = choose_rows(prepared, dependence, space.select(heaviest), run.part(0, 0))
    alone = np.zeros(space.n_features)
    if space.n_features > SEARCHED_FEATURES:
        alone = screen(space, rows, hints, run.part(0, 0.5))
    pool = choose_pool(prepared, rows, weights, hints[0], alone, pairs, dependence.group_feature)

    predictor = Predictor(rows, pool.coded, run.part(0.5, 0.5))
    search = ForwardSearch(predictor, pool.leads)
    found = find_shortlist(search, predictor, space.n_features, searched)
    gains, shortlist = np.zeros(space.n_features), pool.features[found.features].tolist()
    gains[shortlist] = gains_of(found, search, space.n_features)
    alone[pool.features] = search.alone

    if gains.sum() < FAINT_SHARE:
        following, record = _by_first_evidence(pool, search, alone, pairs, len(rows))
    else:
        following, record = _by_search(pool, search, found, alone, searched)
    if (group := dependence.group_feature) is not None:
        # It cannot predict other groups, but where its own differ it outranks what gained nothing.
        apart = replace(rows, folds=np.arange(len(rows)) % FOLDS)
        alone[group] = own_evidence(space, np.array([group]), apart, run.part(1, 1))[0]
        if alone[group] > luck(space.n_features) / len(rows):
            following.insert(0, group)
    rest = best_first(record.round(DECIMALS), names).tolist()
    order = np.array(list(dict.fromkeys([*shortlist, *following, *rest])))
    return Gains(order, gains, alone, pool, predictor, found)


def _by_search(
    pool: Pool, search: ForwardSearch, found: Shortlist, alone: Floats, searched: int
) -> tuple[list[int], Floats]:
    """The features that lead the order, and the record by which the others follow."""
    record = alone.copy()
    record[pool.features] = search.final_record()
    leading = list(dict.fromkeys([*found.features, *search.opening, *found.searched]))
    return pool.features[leading[:searched]].tolist(), record


def _by_first_evidence(
    pool: Pool, search: ForwardSearch, alone: Floats, pairs: PairScan, n_rows: int
) -> tuple[list[int], Floats]:
    """The same where the steps were luck: what a feature says alone or in a pair guides better."""
    record = np.maximum(alone, -2 * pairs.by_feature(len(alone)) / n_rows)
    return pool.features[search.opening].tolist(), record
