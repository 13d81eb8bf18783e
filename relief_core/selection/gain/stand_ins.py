"""The features that would do as well as a shortlisted one, because they are all but copies."""

from typing import Any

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
    others = np.setdiff1d(np.arange(len(ranks)), shortlist)
    others = others[ranks[others].argsort()]
    if not (shortlist and len(others)):
        return {}
    copies = near_copies(coded, np.array(shortlist), others, alone)
    closest = np.where(copies.any(axis=0), copies.argmax(axis=0), -1)
    return {shortlist[at]: others[closest == at] for at in np.unique(closest[closest >= 0])}


def near_copies(coded: Codes, these: Indices, those: Indices, alone: Floats) -> Floats:
    """The association between two features that are all but copies, and 0 between any others."""
    categorical = coded.categorical
    correlations = np.einsum("ar,br->ab", _unit(coded.codes[these]), _unit(coded.codes[those]))
    own = alone[these, None]
    as_telling = np.abs(alone[those] - own) <= (1 - LIKELY_SHARE) * np.abs(own)
    has_category = categorical[these, None] | categorical[those]
    likely = np.where(has_category, as_telling, np.abs(correlations) > LIKELY_CORRELATION)
    likely &= these[:, None] != those
    association, rows, columns = np.zeros(likely.shape), likely.any(axis=1), likely.any(axis=0)
    if rows.any():
        first, second = (
            Profiles.of(coded.values[f].T, categorical[f]) for f in (these[rows], those[columns])
        )
        association[np.ix_(rows, columns)] = first.association(second)
    return np.where(likely & (association > COPY_ASSOCIATION), association, 0)


def _unit(codes: Any) -> Any:
    centred = codes - codes.mean(axis=1, keepdims=True, dtype=np.float32)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
