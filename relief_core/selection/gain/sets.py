"""Sets of features that may work only together, which no single step could start on."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Flags, Floats, Indices
from relief_core.selection.gain.chance import luck, squared_z
from relief_core.selection.gain.predictor import Predictor, Sharpness

LARGEST_SET = 24
BREAKS = 3
QUERIES = 500
# The members of a set share one of these in their sharpness.
TOTAL_SHARPNESS = (12.0, 36.0)


@dataclass
class FeatureSet:
    """`members` are best first. `promise` is what they may gain beyond their separate gains."""

    members: list[int]
    promise: float = np.inf


def sets_from_weights(weights: Floats, unexplained: Flags) -> list[FeatureSet]:
    """The heaviest features, down to the clearest breaks in their weights.

    A set needs two members that are `unexplained`, which is to say nothing on their own.
    """
    order = np.argsort(-weights, kind="stable")
    found: dict[tuple[int, ...], None] = {}
    for ranked in (order, order[unexplained[order]]):
        falls = -np.diff(np.maximum(weights[ranked], 0), append=0)[:LARGEST_SET]
        falls[unexplained[ranked[:LARGEST_SET]].cumsum() < 2] = 0
        for last in np.argsort(-falls, kind="stable")[:BREAKS].tolist():
            if falls[last] > 0:
                found[tuple(ranked[: last + 1].tolist())] = None
    return [FeatureSet(list(members)) for members in found]


def best_set(
    sets: list[FeatureSet],
    predictor: Predictor,
    sharpness: Sharpness,
    alone: Floats,
    to_beat: float,
    n_features: int,
) -> Sharpness | None:
    """`sharpness` with the set that clearly gains most for each member, if that is over `to_beat`.

    Only sets that promise as much are tried. `alone` is each feature's gain on its own.
    """
    best, rows, before = None, predictor.rows, None
    queries: Indices = np.arange(0, len(rows), -(-len(rows) // QUERIES))
    for each in sorted(sets, key=lambda each: -each.promise / len(each.members)):
        new = [member for member in each.members if member not in sharpness]
        if len(new) < 2 or each.promise / len(new) <= to_beat:
            continue
        if before is None:
            before = predictor.neighbour_errors(sharpness, queries)
        trials = [sharpness | dict.fromkeys(new, total / len(new)) for total in TOTAL_SHARPNESS]
        gains = [(before - predictor.neighbour_errors(trial, queries)).sum() for trial in trials]
        each.promise, trial = max(gains) - alone[new].clip(0).sum(), trials[np.argmax(gains)]
        if each.promise > 0 and max(gains) / len(new) > to_beat:
            errors = predictor.fit(sharpness).errors, predictor.fit(trial).errors
            if squared_z(*errors, rows.units) > luck(n_features, len(new)):
                best, to_beat = trial, max(gains) / len(new)
            else:
                each.promise = 0
    return best
