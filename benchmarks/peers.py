"""Whole `fit` against the fastest peers, side by side, with the answers checked.

python -m benchmarks.peers [--quick] [--only TEXT]
"""

import argparse
import statistics
import time
import warnings
from functools import partial

import fast_select
import numpy as np
from scipy.spatial import cKDTree

from relief_core import MultiSURF, ReliefF, RReliefF
from relief_core.algorithms.sampling import draw
from relief_core.preparation.target import Target
from relief_core.warm_up import warm_up
from tests.oracle import naive_weights

NUMERIC_SHAPES = [(569, 30), (5_000, 200), (20_000, 50), (20_000, 8), (500, 20_000)]
GENOTYPE_SHAPES = [(1_600, 1_000), (2_000, 5_000)]
CELLS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "uniform": lambda random, shape: random.random(shape),
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "genotypes": lambda random, shape: random.binomial(
        2, random.uniform(0.1, 0.5, shape[1]), shape
    ),
    "binary": lambda random, shape: random.integers(2, size=shape),
}
OURS = {"ReliefF": ReliefF, "MultiSURF": MultiSURF, "RReliefF": RReliefF}
PEERS = {
    "ReliefF": partial(fast_select.ReliefF, n_neighbors=10),
    "MultiSURF": fast_select.MultiSURF,
}
ORACLE_ROWS = 8
# The peer adds in float32. Past this many rows, its MultiSURF's tiny terms are lost to rounding.
PEER_TOLERANCE, MOST_PRECISE_PEER_ROWS = 1e-4, 5_000


def table(kind, shape, classes=2):
    """The first two features decide the target, with noise. `classes` 0 leaves it numeric."""
    random = np.random.default_rng(shape)
    X = CELLS[kind](random, shape)
    y = X[:, 0] + X[:, 1] + random.normal(0, X[:, 0].std(), len(X))
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return X, y


def seconds(work, budget=1.0):
    """The median of the warm runs that fit the budget. A run that outlasts it is taken as is."""
    times = []
    while sum(times) < budget or (len(times) < 4 and sum(times) < 3 * budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def ours(name, **parameters):
    task = "regression" if name == "RReliefF" else "classification"
    return OURS[name](n_features_to_select=2, task=task, **parameters)


def peer(name):
    return PEERS[name](n_features_to_select=2, backend="cpu")


def oracle_gap(name, X, y, categorical=()):
    selector = ours(name, sample=ORACLE_ROWS, categorical=list(categorical)).fit(X, y)
    sample = draw(Target(selector.task, y.astype(float)), ORACLE_ROWS, seed=0)
    flags = np.isin(np.arange(X.shape[1]), categorical)
    expected = naive_weights(X, y, flags, selector.task, {"name": name.lower()}, sample=sample)
    gap = abs(selector.feature_importances_ - expected).max()
    assert gap < 1e-6, f"{name} differs from the oracle by {gap}"
    return gap


def against_peer(name, kind, shape, categorical=()):
    """Prints a row and returns the ratio."""
    X, y = table(kind, shape)
    mine, theirs = ours(name, categorical=list(categorical)), peer(name)
    our_time, their_time = seconds(lambda: mine.fit(X, y)), seconds(lambda: theirs.fit(X, y))
    check = f"{oracle_gap(name, X, y, categorical):.0e}"
    # The peer clips nothing, breaks ties by row order, and takes genotypes for categories.
    if kind != "genotypes" or (categorical and name == "MultiSURF"):
        unclipped = ours(name, outliers="keep", categorical=list(categorical)).fit(X, y)
        gap = abs(unclipped.feature_importances_ - theirs.feature_importances_).max()
        drifts = name == "MultiSURF" and len(X) > MOST_PRECISE_PEER_ROWS
        assert drifts or gap < PEER_TOLERANCE, f"{name} differs from the peer by {gap}"
        check += f"; peer {gap:.0e}"
    label = f"{name}, {kind}{', declared' if categorical else ''}, {shape[0]:,} x {shape[1]:,}"
    row(label, our_time, their_time, f"{their_time / our_time:.1f}x", check)
    return their_time / our_time


def row(label, our_time, other_time, ratio, check):
    print(f"| {label} | {our_time * 1e3:,.1f} | {other_time * 1e3:,.1f} | {ratio} | {check} |")


def numeric(shrink):
    for name, target, floor in (("ReliefF", 10, 4), ("MultiSURF", 6, 3)):
        ratios = [
            against_peer(name, kind, shrink(shape))
            for shape in NUMERIC_SHAPES
            for kind in ("normal", "uniform", "skewed")
        ]
        mean = f"**{statistics.geometric_mean(ratios):.1f}x**, least {min(ratios):.1f}x"
        print(f"| **{name}, geometric mean** (target {target}x, least {floor}x) | | | {mean} | |")


def genotypes(shrink):
    for name in PEERS:
        for shape in map(shrink, GENOTYPE_SHAPES):
            for categorical in ((), range(shape[1])):
                against_peer(name, "genotypes", shape, categorical)


def tree_search(X, y):
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    for label in (0, 1):
        cKDTree(scaled[y == label]).query(scaled, k=11, p=1, workers=-1)


def few_features(shrink):
    for kind in ("normal", "uniform", "skewed"):
        X, y = table(kind, shrink((100_000, 4)))
        mine, theirs = (
            seconds(partial(ours("ReliefF").fit, X, y)),
            seconds(partial(tree_search, X, y)),
        )
        label = f"ReliefF, {kind}, {len(X):,} x 4, against cKDTree"
        row(
            label,
            mine,
            theirs,
            f"{theirs / mine:.1f}x",
            f"{oracle_gap('ReliefF', X, y):.0e}",
        )


def harder_tables(shrink):
    """Each against our own two-class ReliefF on clean numbers of the same shape."""
    shape, tall = shrink((20_000, 50)), shrink((100_000, 5))
    X, y = table("normal", shape)
    mixed = np.column_stack([X[:, :25], np.digitize(X[:, 25:], [-1, -0.3, 0.3, 1])])
    incomplete = np.where(np.random.default_rng(0).random(shape) < 0.1, np.nan, X)
    for label, limit, name, cells, target, categorical in [
        ("RReliefF", 1.5, "RReliefF", *table("normal", shape, classes=0), ()),
        ("Half the columns categorical", 2, "ReliefF", mixed, y, range(25, 50)),
        ("20 classes", 3, "ReliefF", *table("normal", shape, classes=20), ()),
        ("10% missing cells", 5, "ReliefF", incomplete, y, ()),
        ("Binary columns", 1, "ReliefF", *table("binary", tall), ()),
    ]:
        clean = seconds(partial(ours("ReliefF").fit, *table("normal", cells.shape)))
        mine = seconds(partial(ours(name, categorical=list(categorical)).fit, cells, target))
        label = f"{label}, {len(cells):,} x {cells.shape[1]}, against our clean ReliefF"
        check = f"{oracle_gap(name, cells, target, categorical):.0e}"
        row(label, mine, clean, f"{mine / clean:.2f} of the time (at most {limit})", check)


def default_job(shrink):
    for shape in map(shrink, [(5_000, 200), (20_000, 50)]):
        X, y = table("normal", shape)
        mine, theirs = (seconds(partial(s.fit, X, y)) for s in (ReliefF(), peer("ReliefF")))
        label = f"ReliefF with significance, {shape[0]:,} x {shape[1]}, against bare weights"
        row(label, mine, theirs, f"{theirs / mine:.1f}x", "")


def main():
    parts = {f.__name__: f for f in (numeric, genotypes, few_features, harder_tables, default_job)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows")
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up()
    for name in PEERS:
        peer(name).fit(*table("normal", (100, 5)))
    print("| Work | Ours, ms | Other, ms | Ratio | Gap to the oracle |\n|---|--:|--:|--:|---|")
    for part in arguments.only:
        parts[part](lambda shape: (shape[0] // 10, shape[1]) if arguments.quick else shape)


if __name__ == "__main__":
    main()
