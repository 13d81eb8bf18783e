"""The skill and speed of the default ranking on real tables, beside those of other methods.

python -m benchmarks.ranking FOLDER [--peers NAME ...] [--splits N] [--only PATTERN]
python -m benchmarks.ranking FOLDER --speed
python -m benchmarks.ranking --cost

FOLDER holds Parquet tables with the target last. Every third, in order of name, is held out: no
constant of the method was chosen on it. Needs `scripts/setup --group benchmark`.
"""

import argparse
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, feature_selection

from benchmarks.skill import SIZES, Split
from relief_core import Auto, MultiSURF
from relief_core.runtime.run import all_cores

COST_SHAPES = [(1_000_000, 50), (500, 20_000)]


def by_score(split: Split, scores: Any) -> list[str]:
    return list(split.train.columns[np.argsort(-np.asarray(scores), kind="stable")])


def fitted(split: Split, selector: Any) -> Any:
    task = "classification" if split.has_classes else "regression"
    return selector.set_params(n_features_to_select=10, task=task).fit(split.train, split.y_train)


def by_selector(split: Split, selector: Any) -> list[str]:
    ranks = fitted(split, selector).ranking_
    return by_score(split, np.where(ranks > 0, -ranks, -np.inf))


def eliminate(split: Split, threads: int = 1) -> list[str]:
    """LightGBM's recursive elimination by gain: halve to 10, then 5, then 3."""
    kept, dropped = list(split.train), []
    while len(kept) > SIZES[0]:
        gains = split.boost(kept, threads).feature_importance("gain")
        kept = [kept[at] for at in np.argsort(-gains, kind="stable")]
        size = max(size for size in SIZES if size < len(kept))
        size = max(size, len(kept) // 2) if size == SIZES[-1] else size
        kept, dropped = kept[:size], kept[size:] + dropped
    return kept + dropped


def numbers(split: Split) -> pd.DataFrame:
    coded = split.train.apply(lambda cells: cells.cat.codes if cells.dtype == "category" else cells)
    return coded.fillna(coded.median()).fillna(0)


def forest(split: Split) -> list[str]:
    model = ensemble.RandomForestClassifier if split.has_classes else ensemble.RandomForestRegressor
    trees = model(max_features="sqrt", random_state=0, n_jobs=-1).fit(numbers(split), split.y_train)
    return by_score(split, trees.feature_importances_)


def information(split: Split) -> list[str]:
    kind = "classif" if split.has_classes else "regression"
    measure = getattr(feature_selection, f"mutual_info_{kind}")
    discrete = (split.train.dtypes == "category").to_numpy()
    scores = measure(numbers(split), split.y_train, discrete_features=discrete, random_state=0)
    return by_score(split, scores)


METHODS: dict[str, Callable[[Split], list[str]]] = {
    "gain": lambda split: by_selector(split, Auto()),
    "elimination": eliminate,
    "lightgbm": lambda split: by_score(
        split, split.boost(list(split.train)).feature_importance("gain")
    ),
    "forest": forest,
    "information": information,
    "multisurf": lambda split: by_selector(split, MultiSURF()),
    "weight": lambda split: by_selector(split, Auto(rank_by="weight", pairs=False)),
}


def show_skill(tables: dict[Path, bool], methods: list[str], n_splits: int) -> None:
    """`tables` says of each whether it is held out."""
    print(f"| Table | {' | '.join(methods)} |\n|---|{'--:|' * len(methods)}")
    skills, honesty = [], []
    for path, held_out in tables.items():
        splits = [Split.of(path, seed) for seed in range(n_splits)]
        skills.append([np.mean([s.skill(METHODS[name](s)) for s in splits]) for name in methods])
        honesty += map(explained_less_tested, splits)
        _show(path.stem + " (held out)" * held_out, skills[-1])
    held = np.array(list(tables.values()))
    for name, chosen in (("tuned on", ~held), ("held out", held), ("tables", held | ~held)):
        if chosen.any():
            _show(f"Mean of {chosen.sum()} {name}", np.mean(np.array(skills)[chosen], axis=0))
    print(
        f"\n`explained` less the better model's skill on the shortlist: {np.mean(honesty):+.3f} "
        f"on average, and {np.mean(np.abs(honesty)):.3f} in size."
    )


def explained_less_tested(split: Split) -> float:
    found = fitted(split, Auto())
    return found.explained_ - (max(split.skills(found.shortlist_)) if found.shortlist_ else 0)


def _show(name: str, figures: Any) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def best_time(work: Callable[..., object], *arguments: Any, repeats: int = 2) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def show_speed(paths: list[Path]) -> None:
    print("| Table | Ours, s | Elimination, s | Faster by |\n|---|--:|--:|--:|")
    splits, times = [Split.of(path, 0) for path in paths], []
    # One after the other, since LightGBM's threads spin for a while after their work.
    ours = [best_time(METHODS["gain"], split) for split in splits]
    for path, split, seconds in zip(paths, splits, ours, strict=True):
        theirs = best_time(eliminate, split, all_cores())
        times.append([seconds, theirs, theirs / seconds])
        _show(path.stem, times[-1])
    _show("Geometric mean", np.exp(np.log(times).mean(axis=0)))


def show_cost() -> None:
    """What the gain adds to a job, with few weights and no pairs, so that those do not hide it."""
    for n_rows, n_features in COST_SHAPES:
        random = np.random.default_rng(0)
        X = random.normal(size=(n_rows, n_features))
        y = X[:, :5].sum(axis=1) + X[:, 5] * X[:, 6] + random.normal(size=n_rows) > 0
        options = {"n_features_to_select": 10, "sample": 100, "pairs": False}
        by_gain, by_weight = (
            best_time(Auto(rank_by=order, **options).fit, X, y) for order in ("gain", "weight")
        )
        print(f"{n_rows:,} x {n_features:,}: the gain adds {by_gain - by_weight:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--peers", nargs="+", choices=list(METHODS), default=list(METHODS)[1:])
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--only", default="", help="tables whose name has this pattern")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--cost", action="store_true")
    arguments = parser.parse_args()
    if arguments.cost:
        return show_cost()
    if not arguments.folder:
        parser.error("give a FOLDER or --cost")
    paths = enumerate(sorted(arguments.folder.glob("*.parquet")))
    tables = {path: at % 3 == 2 for at, path in paths if re.search(arguments.only, path.stem)}
    if arguments.speed:
        return show_speed(list(tables))
    return show_skill(tables, ["gain", *arguments.peers], arguments.splits)


if __name__ == "__main__":
    main()
