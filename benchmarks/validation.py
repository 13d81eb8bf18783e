"""Checks that `validation` finds nothing in pure noise, where a leaky one finds plenty.

python -m benchmarks.validation [--quick]
"""

import argparse
import sys
from typing import get_args

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import relief_core
from relief_core.data.table import Floats, Indices
from relief_core.job.analyses.options import ModelName

ROWS, FEATURES = 100, 1_000
CHANCE, TOLERANCE = 0.5, 0.05
KEPT = 20
# A forest takes ten times as long as the others, so it gets fewer draws.
DRAWS = {"linear": 40, "svm": 40, "knn": 40, "forest": 12}


def noise(seed: int) -> tuple[Floats, Indices]:
    rng = np.random.default_rng(seed)
    return rng.normal(size=(ROWS, FEATURES)), rng.permutation(ROWS) % 2


def validate(model: str, draws: int) -> bool:
    """Prints one row of mean scores, and says whether all are within the tolerance."""
    selector = relief_core.ReliefF(n_features_to_select=KEPT, validation={"model": model})
    results = [selector.fit(*noise(seed)).validation_ for seed in range(draws)]
    curve = np.mean([[point.mean for point in result.curve] for result in results], axis=0)
    others = np.mean(
        [[r.selection.mean, r.all_features.mean, r.soft_weighted.mean] for r in results], axis=0
    )
    worst = np.abs(np.concatenate([curve, others]) - CHANCE).max()
    fooled = sum(result.best_size > 0 for result in results)
    figures = " | ".join(f"{figure:.3f}" for figure in (curve.mean(), *others, worst))
    print(f"| {model} | {draws} | {figures} | {TOLERANCE} | {fooled} |", flush=True)
    return bool(worst <= TOLERANCE)


def leaky_score(seed: int) -> float:
    """The common mistake: rank on all rows, and only then cross-validate."""
    X, y = noise(seed)
    reduced = relief_core.ReliefF(n_features_to_select=KEPT).fit_transform(X, y)
    return float(cross_val_score(KNeighborsClassifier(), reduced, y).mean())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two draws, too few for a verdict")
    quick = parser.parse_args().quick
    print(f"Balanced accuracy on {ROWS} x {FEATURES:,} pure noise. Chance is {CHANCE}.\n")
    print(
        f"| Model | Draws | Curve | Best {KEPT} | All | Soft-weighted | Furthest from chance "
        "| Target | Draws with `best_size` above 0 |"
    )
    print("|---" * 9 + "|")
    passed = [validate(model, 2 if quick else DRAWS[model]) for model in get_args(ModelName)]
    leaky = np.mean([leaky_score(seed) for seed in range(2 if quick else DRAWS["knn"])])
    print(
        f"\nRanking on all rows first, then cross-validating k-NN on the best {KEPT}: {leaky:.3f}"
    )
    return 0 if quick or all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
