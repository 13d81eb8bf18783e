"""Sets of features that may work only together, which no single step could start on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtr, ndtri

from relief_core.data.table import Flags, Floats
from relief_core.engine.space import Features
from relief_core.selection.gain.chance import luck, squared_z
from relief_core.selection.gain.predictor import Fit, Predictor, Sharpness

LARGEST_SET = 24
BREAKS = 3
# A set gets a full trial if it shows this share of the gain it needs in so many rows.
QUICK_SHARE, QUERIES = 0.3, 400
KINDS_BY_STEPS, FEWEST_PEERS = (1, 2, 7), 8
CHANCE_OF_A_SET = 1e-4
# The members of a set share one of these in their sharpness.
TOTAL_SHARPNESS = (12.0, 36.0)


@dataclass
class FeatureSet:
    """`members` are best first. `promise` is the most that they may be expected to gain."""

    members: list[int]
    promise: float = np.inf


def sets_from_weights(weights: Floats, unexplained: Flags) -> list[FeatureSet]:
    """The heaviest features, down to the clearest breaks in their weights.

    The two heaviest in a set must be `unexplained`, which is to say nothing on their own.
    """
    order = np.argsort(-weights, kind="stable")
    found: dict[tuple[int, ...], None] = {}
    for ranked in (order, order[unexplained[order]]):
        falls = -np.diff(np.maximum(weights[ranked], 0), append=0)[:LARGEST_SET]
        falls[: 1 if unexplained[ranked[:2]].all() else None] = 0
        for last in np.argsort(-falls, kind="stable")[:BREAKS].tolist():
            if falls[last] > 0:
                found[tuple(ranked[: last + 1].tolist())] = None
    return [FeatureSet(list(members)) for members in found]


def standardised(weights: Floats, features: Features) -> Floats:
    """Each weight as a robust z-score among features with about as many values, or 0 among few."""
    sizes = np.searchsorted(KINDS_BY_STEPS, np.where(features.steps, features.steps, np.inf))
    kinds, z_scores = 2 * sizes + features.categorical, np.zeros(len(weights))
    for kind in np.flatnonzero(np.bincount(kinds) >= FEWEST_PEERS):
        excess = weights[kinds == kind] - np.median(weights[kinds == kind])
        z_scores[kinds == kind] = excess / (np.median(np.abs(excess)) / ndtri(0.75) or np.inf)
    return z_scores


def standing_out(z_scores: Floats, unexplained: Flags, n_features: int) -> list[int]:
    """Features that say nothing alone, but whose `standardised` weights stand far out together.

    They may work only with very many others, as the address of a multiplexer does. No neighbours
    are close enough to show that, so the weights are the only witness.
    """
    best = np.argsort(-z_scores * unexplained, kind="stable")[: LARGEST_SET + 1]
    heights = (z_scores * unexplained)[best]
    # For each k, the chance that k features of noise all stand as high as the k-th.
    chances = bdtrc(np.arange(len(best)), n_features, ndtr(-heights))
    breaks = (heights[:-1] / heights[1:].clip(1) * (chances[:-1] < CHANCE_OF_A_SET))[1:]
    return list(best[: breaks.argmax() + 2].tolist()) if breaks.any() else []


def with_set(sharpness: Sharpness, members: list[int], total: float) -> Sharpness:
    return sharpness | dict.fromkeys(members, total / len(members))


def best_set(
    sets: list[FeatureSet], predictor: Predictor, fit: Fit, to_beat: float, n_features: int
) -> Sharpness | None:
    """The fit's features with the set that clearly gains most for each member, if over `to_beat`.

    Only sets that promise as much are tried, and first on a few of the rows.
    """
    best, rows = None, predictor.rows
    queries = np.arange(0, len(rows), -(-len(rows) // QUERIES))
    for each in sorted(sets, key=lambda each: -each.promise / len(each.members)):
        new = [member for member in each.members if member not in fit.sharpness]
        bar = luck(n_features, len(new))
        needed = max(to_beat * len(new), bar * fit.errors.sum() / len(rows))
        if len(new) < 2 or each.promise <= needed:
            continue
        trials = [with_set(fit.sharpness, new, total) for total in TOTAL_SHARPNESS]
        gains = [predictor.quick_gain(fit, trial, queries) for trial in trials]
        each.promise, trial = max(gains), trials[np.argmax(gains)]
        if each.promise <= needed * QUICK_SHARE:
            continue
        errors = predictor.fit(trial).errors
        each.promise = float((fit.errors - errors).sum())
        if squared_z(fit.errors, errors, rows.units, len(trial)) <= bar:
            each.promise = 0
        elif each.promise > needed:
            best, to_beat = trial, each.promise / len(new)
    return best
