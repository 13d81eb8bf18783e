"""The features that the search tries: all of them, or in a wide table the most promising."""

from dataclasses import dataclass

import numpy as np

from relief_core.algorithms.base import best_first
from relief_core.data.names import sorted_by_name
from relief_core.data.table import Floats, Indices
from relief_core.engine.space import Space
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.selection.gain.codes import Codes
from relief_core.selection.gain.evidence import evidence, smoothers_of
from relief_core.selection.gain.forward import Leads
from relief_core.selection.gain.rows import GainRows
from relief_core.selection.gain.sets import standardised
from relief_core.stats.pairs import PairScan

SEARCHED_FEATURES = 256
SEEDED_PAIRS = 8
SCREENED_CELLS = 1 << 26
# A sparse table is searched from end to end for every strip.
STRIP_CELLS, MOST_STRIPS = 1 << 17, 100


@dataclass(frozen=True)
class Pool:
    """`features` of the space in order of name, which settles ties. `coded` adds the covariates."""

    features: Indices
    coded: Codes
    leads: Leads


def screen(space: Space, rows: GainRows, hints: list[Indices], run: Run) -> Floats:
    """Every feature's `own_evidence`. In a vast table only the best by some `hints` get any, and
    the others follow in that order."""
    hinted = _by_turns(hints)
    alone = np.empty(space.n_features)
    alone[hinted] = np.linspace(-1, -2, space.n_features)
    features = np.sort(hinted[: SCREENED_CELLS // len(rows)])
    alone[features] = own_evidence(space, features, rows, run)
    return alone


def _by_turns(orders: list[Indices]) -> Indices:
    """One order from several of the same features: the first of each, the second, and so on."""
    turns = np.array([order.argsort() for order in orders]) * len(orders)
    return np.asarray((turns + np.arange(len(orders))[:, None]).min(axis=0).argsort())


def own_evidence(space: Space, features: Indices, rows: GainRows, run: Run) -> Floats:
    """The share of the variation that each of some features explains on its own."""

    def measure(chosen: Indices) -> Floats:
        strip = space.select(chosen)
        coded = Codes.of(strip.dense(rows.rows), strip.features.categorical)
        return evidence(smoothers_of(coded), rows.folds, rows.centred) / rows.variation

    width = max(1, STRIP_CELLS // len(rows), len(features) // MOST_STRIPS)
    strips = np.split(features, range(width, len(features), width))
    return np.concatenate(list(run.map(measure, strips)))


def choose_pool(
    prepared: Prepared,
    rows: GainRows,
    weights: Floats,
    by_weight: Indices,
    alone: Floats,
    pairs: PairScan,
    group: int | None,
) -> Pool:
    """The best pairs, and then by turns the heaviest features and the best `alone`.

    The feature that identifies each `group` could predict other groups only by luck.
    """
    names, paired = prepared.names, pairs.features[:SEEDED_PAIRS]
    wanted = list(range(min(len(weights), SEARCHED_FEATURES)))
    if len(weights) > SEARCHED_FEATURES:
        best = _by_turns([by_weight, best_first(alone, names)])
        listed = dict.fromkeys([*paired.ravel().tolist(), *best[:SEARCHED_FEATURES].tolist()])
        wanted = list(listed)[:SEARCHED_FEATURES]
    features = sorted_by_name(names, np.array([f for f in wanted if f != group] or wanted))

    cells = prepared.space.select(np.sort(features)).dense(rows.rows)
    cells, categorical = cells[:, features.argsort().argsort()], prepared.categorical[features]
    if covariates := prepared.covariates:
        cells = np.hstack([cells, covariates.dense(rows.rows)])
        categorical = np.concatenate([categorical, covariates.features.categorical])

    position_of = {feature: position for position, feature in enumerate(features.tolist())}
    seeds = [
        ([position_of[f] for f in sorted(pair, key=lambda f: -weights[f])], z * z / len(rows))
        for pair, z in zip(paired.tolist(), pairs.z_scores[:SEEDED_PAIRS].tolist(), strict=True)
        if group not in pair
    ]
    z_scores = standardised(weights, prepared.space.features)[features]
    leads = Leads(
        weights[features], z_scores, seeds, len(categorical) - len(features), len(weights)
    )
    return Pool(features, Codes.of(cells, categorical), leads)
