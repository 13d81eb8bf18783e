"""The shortlist as people are told it: how much it explains, how, and what to beware of."""

from dataclasses import dataclass, replace

import numpy as np

from relief_core.data.notes import Note
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.selection.effects import Effect, find_effect
from relief_core.selection.gain import Gains
from relief_core.selection.leaks import find_leaks
from relief_core.stats.pairs import PairScan

# Beside the shortlist, this many of the best features are described.
DESCRIBED = 10
FEWEST_THREADED_ROWS = 20_000
# A feature whose own share is under this part of its gain matters mostly with others.
JOINT_SHARE = 0.25
# Only what explains this much can give the target away.
LEAKING_SHARE = 0.5


@dataclass(frozen=True)
class Explanation:
    """By name. `stand_ins` lists, for a shortlisted feature, the others that would do as well."""

    shortlist: list[str]
    explained: float
    effects: dict[str, Effect]
    stand_ins: dict[str, list[str]]
    notes: list[Note]


def explain(
    prepared: Prepared, gains: Gains | None, pairs: PairScan, target_name: str, run: Run
) -> Explanation:
    """There are no `gains` where every feature is constant."""
    if gains is None:
        return Explanation([], 0.0, {}, {}, [])
    names, shortlist = prepared.names, gains.shortlist.tolist()
    best = gains.order[: max(len(shortlist), DESCRIBED)]
    paired = {name for pair in pairs.reported for name in pair.features}
    described = [
        feature
        for feature in best.tolist()
        if gains.alone[feature] > gains.noise_floor
        or feature in shortlist
        or names[feature] in paired
    ]

    def describe(feature: int) -> tuple[str, Effect]:
        joint = gains.alone[feature] <= gains.noise_floor
        if feature in shortlist:
            joint = len(shortlist) > 1 and gains.alone[feature] < JOINT_SHARE * gains.gains[feature]
        return names[feature], find_effect(prepared, feature, target_name, bool(joint))

    threads = run.threads if prepared.target.n_rows >= FEWEST_THREADED_ROWS else 1
    effects = dict(replace(run.part(0, 0.5), threads=threads).map(describe, described))

    explained, notes = gains.explained(run.part(0.5, 0.5)), []
    if gains.gains.sum() > LEAKING_SHARE:
        strong = np.flatnonzero(gains.alone > LEAKING_SHARE)
        suspects = gains.order[np.isin(gains.order, [*best, *strong])][: 2 * DESCRIBED]
        notes = find_leaks(prepared, gains.shuffled_rows, suspects, target_name)
    stand_ins = {
        names[leader]: [names[other] for other in others]
        for leader, others in gains.stand_ins().items()
    }
    return Explanation([names[f] for f in shortlist], explained, effects, stand_ins, notes)
