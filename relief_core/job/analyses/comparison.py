"""Relief's ranking beside those of correlation, mutual information, Lasso and a forest."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import entr
from scipy.stats import rankdata

from relief_core.data.coding import common_levels, rank_cells
from relief_core.data.table import Flags, Floats, Indices
from relief_core.job.analyses.design import encode
from relief_core.job.analyses.lasso import lasso_strengths
from relief_core.job.analyses.models import new_model, outcomes, train
from relief_core.job.analyses.options import Comparison
from relief_core.job.analyses.results import ComparisonResult, FeatureComparison
from relief_core.job.analyses.splits import generator
from relief_core.job.analyses.study import Study
from relief_core.runtime.run import Run
from relief_core.selection.rules import RankedFeatures, Selection, apply_rule
from relief_core.stats.association import MAX_LEVELS, Profiles
from relief_core.stats.chances import FALSE_DISCOVERY_RATE

# A noise floor is the highest of at least this many scores against a shuffled target.
_NOISE_SCORES = 200
_MAX_BINS = 8
_BLOCK = 256


def compare(
    study: Study, ranked: RankedFeatures, selected: Indices, options: Comparison, run: Run
) -> ComparisonResult:
    rng, positions = generator(options.random_state), ranked.positions
    study = study.for_models(rng)
    correlation, information = _one_at_a_time(study, positions, rng, run.part(0, 0.3))
    lasso = lasso_strengths(study, positions, rng)
    run.report(0.6)
    forest = _forest_importances(study, positions, options.random_state, run)
    run.report(1.0)

    credible = _credible(ranked)
    unseen = np.isin(positions, selected) & credible & (lasso == 0)
    for scores in (correlation, information):
        unseen &= scores[0] <= scores[1:].max()
    missed_by_forest = _ranks(forest) > credible.sum()
    methods = {
        "correlation": correlation[0],
        "mutual_information": information[0],
        "lasso": lasso,
        "forest": forest,
    }
    return ComparisonResult(
        **dict(options),
        rows_used=study.table.n_rows,
        features=list(_side_by_side(study.names(positions), ranked.weights, methods)),
        only_relief=study.names(positions[unseen & missed_by_forest]),
        interactions=study.names(positions[unseen]),
    )


def _credible(ranked: RankedFeatures) -> Flags:
    """What Relief can claim to have found. A rule such as `top_k` selects noise too."""
    if ranked.q_values is None:
        return apply_rule(Selection(rule="elbow"), ranked)
    return ranked.q_values <= FALSE_DISCOVERY_RATE


def _side_by_side(
    names: list[str], weights: Floats, methods: dict[str, Floats]
) -> Iterator[FeatureComparison]:
    columns = {method: (s.tolist(), _ranks(s).tolist()) for method, s in methods.items()}
    columns["relief"] = weights.tolist(), list(range(1, len(names) + 1))
    for place, name in enumerate(names):
        standings = {
            method: {"score": scores[place], "rank": ranks[place]}
            for method, (scores, ranks) in columns.items()
        }
        yield FeatureComparison.model_validate({"name": name, **standings})


def _ranks(scores: Floats) -> Indices:
    return np.asarray(rankdata(-scores, method="max"), dtype=np.intp)


def _one_at_a_time(
    study: Study, positions: Indices, rng: np.random.Generator, run: Run
) -> tuple[Floats, Floats]:
    """Correlation and mutual information: row 0 with the target, the rest with shuffles of it."""
    shuffles = [
        rng.permutation(study.target) for _ in range(math.ceil(_NOISE_SCORES / len(positions)))
    ]
    targets = np.column_stack([study.target, *shuffles])
    target_profiles = Profiles.of(targets, np.full(targets.shape[1], study.has_classes))
    target_bins = [_bins(target, study.has_classes) for target in targets.T]

    def measure(block: Indices) -> tuple[Floats, Floats]:
        cells, categorical = study.table.dense(block), study.categorical[block]
        bins = list(map(_bins, cells.T, categorical))
        information = [[_information(one, target) for one in bins] for target in target_bins]
        return target_profiles.association(Profiles.of(cells, categorical)), np.array(information)

    blocks = np.array_split(positions, math.ceil(len(positions) / _BLOCK))
    correlation, information = zip(*run.map(measure, blocks), strict=True)
    return np.hstack(correlation), np.hstack(information)


def _bins(column: Floats, categorical: bool) -> Indices:
    """Levels, or bins with equal numbers of rows. Missing cells have bin 0 to themselves."""
    count = min(_MAX_BINS, max(2, round(len(column) ** (1 / 3))))
    if categorical or len(np.unique(column[~np.isnan(column)])) <= count:
        return common_levels(column, MAX_LEVELS) + 1
    return np.asarray(np.nan_to_num(1 + rank_cells(column) * count), np.intp)


def _information(first: Indices, second: Indices) -> float:
    """scikit-learn's estimators take milliseconds a feature, which is minutes for a gene table."""
    joint = first * (second.max() + 1) + second
    return max(0.0, _entropy(first) + _entropy(second) - _entropy(joint))


def _entropy(bins: Indices) -> float:
    """With the Miller-Madow correction, without which columns with many levels would win."""
    counts = np.bincount(bins)
    return float(entr(counts / len(bins)).sum() + (np.count_nonzero(counts) - 1) / (2 * len(bins)))


def _forest_importances(study: Study, positions: Indices, seed: int, run: Run) -> Floats:
    n_rows = study.table.n_rows
    design = encode(study, positions, np.arange(n_rows))
    forest = new_model("forest", study.has_classes, n_rows, seed, run.threads)
    train(forest, design.matrix, outcomes(study))
    return design.per_feature(forest.feature_importances_, positions)
