"""Which features a sparse linear model uses. Classes are fitted as indicators, all together."""

import numpy as np
from sklearn.linear_model import Lasso, LassoCV, MultiTaskLasso, MultiTaskLassoCV
from sklearn.model_selection import PredefinedSplit

from relief_core.data.coding import common_levels
from relief_core.data.table import Floats, Indices
from relief_core.errors import InputError
from relief_core.job.analyses.design import encode, one_hot
from relief_core.job.analyses.models import outcomes, train
from relief_core.job.analyses.splits import assign_folds, generator
from relief_core.job.analyses.study import Study
from relief_core.stats.association import MAX_LEVELS

_FOLDS = 5
_PENALTIES = 20


def unused_by_lasso(study: Study, positions: Indices, seed: int) -> Indices:
    if not len(positions):
        return positions
    rng = generator(seed)
    return positions[np.flatnonzero(lasso_strengths(study.for_models(rng), positions, rng) == 0)]


def lasso_strengths(study: Study, positions: Indices, rng: np.random.Generator) -> Floats:
    """The size of each feature's coefficients, at the highest penalty that predicts within one
    standard error of the best. The best penalty itself is known to let much noise in."""
    if study.n_units < 2:
        raise InputError("A Lasso needs rows from at least two groups. Add rows, or leave it out.")
    design = encode(study, positions, np.arange(study.table.n_rows))
    matrix, target = design.matrix.astype(np.float64), _responses(study)
    searcher, model = (LassoCV, Lasso) if target.ndim == 1 else (MultiTaskLassoCV, MultiTaskLasso)
    folds = PredefinedSplit(assign_folds(study.units, study.strata, _FOLDS, rng))
    search = train(searcher(alphas=_penalties(matrix, target), tol=1e-3, cv=folds), matrix, target)
    errors = search.mse_path_
    best = errors[errors.mean(axis=1).argmin()]
    good = errors.mean(axis=1) <= best.mean() + best.std(ddof=1) / np.sqrt(len(best))
    # At the highest penalty, rounding alone could let the first feature in.
    fitted = train(model(alpha=search.alphas_[good].max() * (1 + 1e-6)), matrix, target)
    squares = np.square(np.atleast_2d(fitted.coef_)).sum(axis=0)
    return np.sqrt(design.per_feature(squares, positions))


def _penalties(matrix: Floats, target: Floats) -> Floats:
    """Down from where the first feature enters. No option for their number suits all versions."""
    pulls = matrix.T @ (target - target.mean(axis=0)).reshape(len(target), -1) / len(target)
    return np.geomspace(1, 0.01, _PENALTIES) * max(np.linalg.norm(pulls, axis=1).max(), 1e-15)


def _responses(study: Study) -> Floats:
    if not study.has_classes:
        return outcomes(study)
    indicators = one_hot(common_levels(study.target, MAX_LEVELS)).astype(np.float64)
    return indicators[:, 0] if indicators.shape[1] <= 2 else indicators
