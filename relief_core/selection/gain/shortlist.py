"""The fewest features that predict about as well as any number, and how well that is."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from relief_core.data.table import Floats
from relief_core.runtime.run import Run
from relief_core.selection.gain.chance import luck, squared_z
from relief_core.selection.gain.forward import ForwardSearch, Leads
from relief_core.selection.gain.predictor import Fit, Predictor
from relief_core.selection.gain.rows import FOLDS
from relief_core.selection.gain.stand_ins import near_copies

MOST_FEATURES = 30
# The search ends after this many steps in a row that gain nothing clear.
PATIENCE = 2
# A smaller gain is not worth a feature: this share of the variation, or of what is explained.
LEAST_GAIN, LEAST_RELATIVE_GAIN = 0.002, 0.01
# The search is repeated once on about this many rows, or in a smaller table cross-validated.
REPEATED_ROWS, HELD_OUT_FOLDS = 600, 2


@dataclass(frozen=True)
class Shortlist:
    """`path` leads from the fit with the covariates alone to the fit with the whole shortlist.

    `steps` holds what each step of the search added, within the shortlist and past it.
    """

    path: list[Fit]
    steps: list[list[int]]

    @property
    def fit(self) -> Fit:
        return self.path[-1]

    @property
    def features(self) -> list[int]:
        return _added(self.path[0], self.fit)

    @property
    def searched(self) -> list[int]:
        """Past the shortlist, a set is mostly noise around one good member, so it is left out."""
        return [step[0] for step in self.steps if len(step) == 1]


def _added(before: Fit, after: Fit) -> list[int]:
    return list(after.sharpness)[len(before.sharpness) :]


def find_shortlist(
    search: ForwardSearch, predictor: Predictor, n_features: int, at_least: int
) -> Shortlist:
    """The search goes on to `at_least` features, even if they gain nothing."""
    fits = search.fits()
    steps, best, idle = [next(fits)], 0, 0
    for fit in fits:
        steps.append(fit)
        idle += 1
        if _clearly_better(fit, steps[best], n_features):
            best, idle = len(steps) - 1, 0
        size = len(fit.sharpness) - len(steps[0].sharpness)
        exhausted = size >= MOST_FEATURES or fit.errors.sum() < LEAST_GAIN
        if exhausted or (idle >= PATIENCE and size >= at_least):
            break
    path = _pruned(steps[: best + 1], search, predictor, n_features)
    return Shortlist(path, [_added(*step) for step in pairwise(steps)])


def _pruned(
    path: list[Fit], search: ForwardSearch, predictor: Predictor, n_features: int
) -> list[Fit]:
    """The path without the features that others have made needless."""
    whole = kept = path[-1]
    members = np.array(_added(path[0], whole), np.intp)
    copies = near_copies(predictor.coded, members, members, search.alone)
    for at, feature in reversed(list(enumerate(members.tolist()))):
        rest = {other: value for other, value in kept.sharpness.items() if other != feature}
        # A copy takes over its sharpness, or the blunter distance would pass for a loss.
        if (heirs := copies[at] * [member in rest for member in members]).any():
            rest[members[heirs.argmax()]] += kept.sharpness[feature]
        without = predictor.fit(rest)
        # A member of the opening may add too little to prove, so it stays unless it does harm.
        helps = (
            feature in search.opening
            and not heirs.any()
            and without.errors.sum() > kept.errors.sum()
        )
        if not helps and not _clearly_better(whole, without, n_features):
            kept = without
    if kept is not whole:
        # Fewer features leave more neighbours, and so can be sharper.
        sharper = predictor.fit({feature: 2 * value for feature, value in kept.sharpness.items()})
        kept = min(kept, sharper, key=lambda fit: fit.errors.sum())
    settled = [fit for fit in path if fit.sharpness.keys() <= kept.sharpness.keys()]
    unsettled = _added(settled[-1], kept)
    if not unsettled:
        return [*settled[:-1], kept]
    # What is left of a set keeps its order. Otherwise a late feature may now have to lead.
    if len(path[len(settled)].sharpness) == len(settled[-1].sharpness) + 1 < len(kept.sharpness):
        settled[-1:] = search.reorder(settled[-1], unsettled)
    order = dict.fromkeys(settled[-1].sharpness, 0.0)
    return [*settled, replace(kept, sharpness=order | kept.sharpness)]


def _clearly_better(larger: Fit, smaller: Fit, n_features: int) -> bool:
    before, after = smaller.errors, larger.errors
    if before.sum() - after.sum() <= max(LEAST_GAIN, LEAST_RELATIVE_GAIN * (1 - after.sum())):
        return False
    added = len(larger.sharpness) - len(smaller.sharpness)
    return squared_z(before, after, larger.rows.units, len(larger.sharpness)) > luck(
        n_features, added
    )


def gains_of(shortlist: Shortlist, search: ForwardSearch, n_features: int) -> Floats:
    """What each feature adds to those before it. Those that only pay together share equally."""
    fits = shortlist.path[:1]
    for fit in shortlist.path[1:]:
        if fit is shortlist.fit or _clearly_better(fit, fits[-1], n_features):
            fits.append(fit)
    gains: list[float] = []
    for before, after in pairwise(fits):
        members, total = (
            _added(before, after),
            max((before.table_errors - after.table_errors).sum(), 0),
        )
        # A member of a set that also works alone gets no more than it does there.
        joint = search.unexplained[members] | ~search.unexplained[members].any()
        own = search.alone[members].clip(0, total / len(members)) * ~joint
        gains += (own + joint * (total - own.sum()) / joint.sum()).tolist()
    return np.array(gains)


def explained_by(shortlist: Shortlist, predictor: Predictor, leads: Leads, run: Run) -> float:
    """What the shortlist explains, less the optimism of having been chosen on these rows.

    The search is repeated on some folds. In the others, its choice falls short of the real one by
    about that optimism, which shrinks as the rows grow.
    """
    if not shortlist.features:
        return 0.0
    rows, errors, optimisms = predictor.rows, shortlist.fit.table_errors, []
    count = min(FOLDS - HELD_OUT_FOLDS, -(-FOLDS * REPEATED_ROWS // len(rows)))
    turns = range(0, FOLDS, HELD_OUT_FOLDS) if len(rows) < REPEATED_ROWS else [0]
    parts = [(rows.folds + turn) % FOLDS < count for turn in turns]
    known_sets = replace(leads, sets=[members for members in shortlist.steps if len(members) > 1])
    for seen in (part for part in parts if len(np.unique(rows.units[part])) > 1 and not part.all()):
        kept = np.flatnonzero(seen)
        blind = Predictor(rows.take(kept), predictor.coded.take(kept), run)
        rival = ForwardSearch(blind, known_sets).choose(len(shortlist.features))
        shortfall = 0.0
        if rival.keys() != shortlist.fit.sharpness.keys():
            shortfall = (predictor.fit(rival).table_errors - errors)[~seen].mean() * len(rows)
        optimisms.append(shortfall * seen.mean())
    optimism = max(sum(optimisms) / max(len(optimisms), 1), 0)
    return float(max((shortlist.path[0].table_errors - errors).sum() - optimism, 0))
