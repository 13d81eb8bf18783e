"""What a number gains because it corrects the chosen ones that it is correlated with.

Its evidence in the residuals counts its whole spread, though only the part that the chosen
features do not share is new. That part can say far more, and neighbours are slow to show it.
"""

import numpy as np

from relief_core.data.table import Floats
from relief_core.selection.gain.codes import Codes

# A feature is never taken to have less of its spread to itself than this.
LEAST_OWN_SHARE = 0.02


class Suppression:
    def __init__(self, coded: Codes) -> None:
        known = (coded.codes > 0) & ~coded.categorical[:, None]
        values = np.where(known, coded.values, 0)
        means = values.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        centred = (values - means) * known
        self._unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12)
        self._correlations: dict[int, Floats] = {}

    def squares(self, chosen: list[int], residuals: Floats) -> Floats:
        """What each feature's own part explains of `residuals`, beyond what its whole does."""
        if not chosen:
            return np.zeros(len(self._unit))
        for feature in chosen:
            if feature not in self._correlations:
                self._correlations[feature] = np.einsum("fr,r->f", self._unit, self._unit[feature])
        correlations = np.array([self._correlations[feature] for feature in chosen])
        slopes = np.linalg.solve(correlations[:, chosen] + 1e-6 * np.eye(len(chosen)), correlations)
        own_share = (1 - (slopes * correlations).sum(axis=0)).clip(0, 1)
        products = np.einsum("fr,or->fo", self._unit, residuals.T.copy())
        explained = np.square(products - slopes.T @ products[chosen]).sum(axis=1)
        noise = own_share * np.square(residuals).sum() / len(residuals)
        return np.asarray(
            (explained - noise).clip(0) * (1 - own_share) / (own_share + LEAST_OWN_SHARE)
        )
