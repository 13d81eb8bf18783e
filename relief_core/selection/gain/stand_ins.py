"""The features that would do as well as a shortlisted one, because they are all but copies."""

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.selection.gain.codes import Codes
from relief_core.stats.association import Profiles

COPY_ASSOCIATION = 0.9
# Profiles are slow to make, so a number must first correlate this well, and a category must say
# about this share of what the other says alone.
LIKELY_CORRELATION, LIKELY_SHARE = 0.75, 0.75


def find_stand_ins(
    coded: Codes, shortlist: list[int], ranks: Indices, alone: Floats
) -> dict[int, Indices]:
    """By shortlisted feature, its stand-ins in order of `ranks`. Each has only its closest."""
    if not shortlist:
        return {}
    categorical, codes = coded.categorical[: len(ranks)], coded.codes[: len(ranks)]
    centred = codes - codes.mean(axis=1, keepdims=True, dtype=np.float32)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    likely = np.abs(np.einsum("sr,fr->sf", centred[shortlist], centred)) > LIKELY_CORRELATION
    own = np.abs(alone[shortlist, None])
    as_telling = np.abs(alone - alone[shortlist, None]) <= (1 - LIKELY_SHARE) * own
    likely = np.where(categorical | categorical[shortlist, None], as_telling, likely)
    likely[:, shortlist] = False
    leaders, others = np.array(shortlist)[likely.any(axis=1)], np.flatnonzero(likely.any(axis=0))
    if not len(others):
        return {}

    others = others[ranks[others].argsort()]
    first, second = (Profiles.of(coded.values[f].T, categorical[f]) for f in (leaders, others))
    association = first.association(second) * likely[likely.any(axis=1)][:, others]
    closest = np.where(association.max(axis=0) > COPY_ASSOCIATION, association.argmax(axis=0), -1)
    return {int(leaders[at]): others[closest == at] for at in np.unique(closest[closest >= 0])}
