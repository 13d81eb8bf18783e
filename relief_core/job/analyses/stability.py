"""How far weights, ranks and the selection depend on which rows were sampled."""

from dataclasses import replace

import numpy as np

from relief_core.data.table import Floats
from relief_core.errors import InputError
from relief_core.job.analyses.options import Stability
from relief_core.job.analyses.results import FeatureStability, StabilityResult
from relief_core.job.analyses.splits import generator, subsample
from relief_core.job.analyses.study import Study
from relief_core.runtime.run import Run
from relief_core.selection.choice import choose
from relief_core.selection.rules import RankedFeatures


def measure_stability(
    study: Study, ranked: RankedFeatures, options: Stability, run: Run
) -> StabilityResult:
    rng, count = generator(options.random_state), options.subsamples
    mean, squares = np.zeros((2, 3, len(ranked.positions)))
    for done in range(count):
        rows = subsample(study.units, study.strata, options.fraction, rng)
        if len(rows) == study.table.n_rows:
            raise InputError(
                "`stability` has no rows to leave out, as no class has more than one row or group. "
                "Add rows or groups, or leave `stability` out."
            )
        found = _standings(study.take(rows), ranked, run.part(done / count, (done + 1) / count))
        # Welford's update, so that memory does not grow with the number of subsamples.
        step = found - mean
        mean += step / (done + 1)
        squares += step * (found - mean)
    spread = np.sqrt(squares / (count - 1))
    features = [
        FeatureStability(
            name=name,
            weight_mean=weight,
            weight_sd=weight_sd,
            rank_mean=rank,
            rank_sd=rank_sd,
            selected_share=round(selected * count) / count,
        )
        for name, (weight, rank, selected), (weight_sd, rank_sd, _) in zip(
            study.names(ranked.positions), mean.T.tolist(), spread.T.tolist(), strict=True
        )
    ]
    return StabilityResult(**dict(options), features=features)


def _standings(part: Study, whole: RankedFeatures, run: Run) -> Floats:
    """Each feature's weight, rank and whether it is selected, in the order of the whole."""
    ranked = replace(
        part.ranked("stability", run.part(0, 0.9)), validated_size=whole.validated_size
    )
    standings = np.zeros((3, len(part.table.names)))
    weights, ranks, selected = standings
    weights[ranked.positions] = ranked.weights
    # `max_missing` can leave a feature out of a subsample, where it then ranks last.
    ranks[:] = len(whole.positions)
    ranks[ranked.positions] = np.arange(1, len(ranked.positions) + 1)
    selected[choose(part.selection, ranked, part.table, run.part(0.9, 1)).selected] = 1
    return standings[:, whole.positions]
