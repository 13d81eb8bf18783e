"""Whole `fit` against the fastest peers, side by side, with the answers checked.

python -m benchmarks.peers [--one-thread] [--cells KIND ...] [--only PART ...]
"""

import argparse
import os
import statistics
import sys
import warnings
from subprocess import run
from tempfile import TemporaryDirectory
from timeit import timeit

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from benchmarks.tables import CELLS, PEERS, Timer, table
from relief_core import ReliefF
from relief_core.algorithms import ALGORITHMS
from relief_core.algorithms.base import HitMissRule
from relief_core.algorithms.sampling import draw
from relief_core.preparation.target import Target
from relief_core.warm_up import warm_up
from tests.oracle import naive_weights

FIVE_SHAPES = [(569, 30), (5_000, 200), (20_000, 50), (20_000, 8), (500, 20_000)]
WIDE_SHAPES = [(100, 5_000), (200, 20_000), (2_000, 2_000), (3_000, 1_100)]
MIDDLING, GENOTYPES, SPARSE = (5_000, 200), (1_600, 1_000), (16_000, 3_200_000)
ORACLE_ROWS, MOST_ORACLE_CELLS = 4, 2_000_000
# The peer adds in float32. Past this many rows, its MultiSURF's tiny terms are lost to rounding.
PEER_TOLERANCE, MOST_PRECISE_PEER_ROWS = 1e-4, 5_000


def row(label, shape, our_time, other_time, ratio, check=""):
    times = f"{our_time * 1e3:,.1f} | {other_time * 1e3:,.1f}"
    print(f"| {label}, {shape[0]:,} x {shape[1]:,} | {times} | {ratio} | {check} |", flush=True)


def oracle_gap(time, name, X, y, categorical=(), **options):
    if X.size > MOST_ORACLE_CELLS:
        return ""
    selector = time.ours(name, sample=ORACLE_ROWS, categorical=list(categorical), **options)
    task = selector.fit(X, y).task_
    sample = draw(Target(task, y.astype(float)), ORACLE_ROWS, seed=0)
    flags, algorithm = np.isin(range(X.shape[1]), categorical), {"name": name.lower(), **options}
    expected = naive_weights(X, y, flags, task, algorithm, sample=sample)
    gap = abs(selector.feature_importances_ - expected).max()
    assert gap < 1e-6, f"{name} differs from the oracle by {gap}"
    return f"oracle {gap:.0e}"


def against_peer(time, name, kind, shape):
    """Prints a row and returns the ratio."""
    X, y = table(kind, shape)
    mine, theirs = time.ours(name), time.peer(name)
    our_time, their_time = time(mine.fit, X, y), time(theirs.fit, X, y)
    checks = [oracle_gap(time, name, X, y)]
    # The peer clips nothing, breaks ties by row order, and takes genotypes for categories.
    if kind in ("normal", "uniform"):
        gap = abs(mine.feature_importances_ - theirs.feature_importances_).max()
        drifts = name == "MultiSURF" and len(X) > MOST_PRECISE_PEER_ROWS
        assert drifts or gap < PEER_TOLERANCE, f"{name} differs from the peer by {gap}"
        checks.append(f"peer {gap:.0e}")
    ratio = their_time / our_time
    row(f"{name}, {kind}", shape, our_time, their_time, f"{ratio:.1f}x", " ".join(checks))
    return ratio


def five_shapes(time, kinds):
    for name in PEERS:
        ratios = [against_peer(time, name, kind, shape) for shape in FIVE_SHAPES for kind in kinds]
        print(
            f"| **{name}, geometric mean** | | | **{statistics.geometric_mean(ratios):.1f}x** | |"
        )


def other_shapes(time, kinds):
    for shape in WIDE_SHAPES:
        for kind in kinds:
            against_peer(time, "ReliefF", kind, shape)
    against_peer(time, "ReliefF", "clusters", MIDDLING)
    for name in PEERS:
        against_peer(time, name, "genotypes", GENOTYPES)


def few_features(time, kinds):
    def tree_search(X, y):
        scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
        for label in (0, 1):
            cKDTree(scaled[y == label]).query(scaled, k=11, p=1, workers=time.n_jobs)

    for kind in kinds:
        X, y = table(kind, (100_000, 4))
        mine, theirs = time(time.ours("ReliefF").fit, X, y), time(tree_search, X, y)
        label, check = f"ReliefF against cKDTree, {kind}", oracle_gap(time, "ReliefF", X, y)
        row(label, X.shape, mine, theirs, f"{theirs / mine:.1f}x", check)


def harder_tables(time, kinds):
    """Each against our own time on a clean table of the same shape."""

    def compare(label, name, clean, X, y, **options):
        mine = time(time.ours(name, **options).fit, X, y)
        check = oracle_gap(time, name, X, y, **options)
        row(label, X.shape, mine, clean, f"{mine / clean:.2f} of the time", check)

    normal, incomplete = table("normal", MIDDLING), table("normal", MIDDLING, missing=0.01)
    clean = time(time.ours("ReliefF").fit, *normal)
    for metric in ("euclidean", "cosine"):
        compare(f"`{metric}`", "ReliefF", clean, *normal, metric=metric)
    for missing in ("skip", "weka"):
        compare(f"1% missing, `{missing}`", "ReliefF", clean, *incomplete, missing=missing)
    for kind in ("clusters", "heavy tails", "sorted rows"):
        compare(kind.capitalize(), "ReliefF", clean, *table(kind, MIDDLING))
    levels, every_column = table("many levels", MIDDLING), list(range(MIDDLING[1]))
    compare("Categories of 500 levels", "ReliefF", clean, *levels, categorical=every_column)
    compare("20 classes", "ReliefF", clean, *table("normal", MIDDLING, classes=20))
    compare("RReliefF", "RReliefF", clean, *table("normal", MIDDLING, classes=0))
    for name in PEERS:
        clean = time(time.ours(name).fit, *table("genotypes", GENOTYPES))
        incomplete = table("genotypes", GENOTYPES, missing=0.01)
        compare(f"{name}, genotypes with 1% missing", name, clean, *incomplete)


def other_rules(time, kinds):
    """Each against our own MultiSURF."""
    X, y = table("normal", (3_000, 100))
    usual = time(time.ours("MultiSURF").fit, X, y)
    for rule in ALGORITHMS.values():
        if issubclass(rule, HitMissRule) and rule.__name__ != "MultiSURF":
            mine = time(time.ours(rule.__name__).fit, X, y)
            row(rule.__name__, X.shape, mine, usual, f"{mine / usual:.2f} of the time")


def with_the_test(time, kinds):
    for shape in [(569, 30), (100, 5_000), (200, 20_000), MIDDLING]:
        X, y = table("normal", shape)
        tested = ReliefF(pairs=False, n_jobs=time.n_jobs)
        mine, theirs = time(tested.fit, X, y), time(time.peer("ReliefF").fit, X, y)
        row(
            "ReliefF and its test, against bare weights",
            shape,
            mine,
            theirs,
            f"{theirs / mine:.1f}x",
        )


def sparse_table(time, kinds):
    """Against our own time with a tenth of the columns, as cost should follow the stored cells."""

    def seconds(n_rows, width):
        random = np.random.default_rng(0)
        X = sparse.random_array((n_rows, width), density=100 / width, rng=random, format="csr")
        return time(time.ours("ReliefF").fit, X, random.integers(2, size=n_rows))

    mine, narrower = seconds(*SPARSE), seconds(SPARSE[0], SPARSE[1] // 10)
    row("Sparse, 100 cells a row", SPARSE, mine, narrower, f"{mine / narrower:.2f} of the time")


def first_fit(time, kinds):
    """In a new process with no compiled code, imports included."""

    def seconds(package):
        code = (
            f"import numpy as np, {package}\n"
            "X = np.random.default_rng(0).normal(size=(569, 30))\n"
            f"{package}.ReliefF(n_features_to_select=2).fit(X, X[:, 0] > 0)"
        )
        with TemporaryDirectory() as empty:
            env = os.environ | {"NUMBA_CACHE_DIR": empty}
            return timeit(lambda: run([sys.executable, "-c", code], env=env, check=True), number=1)

    mine, theirs = seconds("relief_core"), seconds("fast_select")
    row("ReliefF, the first fit", (569, 30), mine, theirs, f"{theirs / mine:.1f}x")


def main():
    parts = (
        five_shapes,
        other_shapes,
        few_features,
        harder_tables,
        other_rules,
        with_the_test,
        sparse_table,
        first_fit,
    )
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--one-thread", action="store_true", help="processor time on one thread")
    parser.add_argument("--cells", choices=CELLS, nargs="+", default=["normal"])
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up()
    time = Timer(arguments.one_thread)
    print("| Work | Ours, ms | Other, ms | Ratio | Largest gap |\n|---|--:|--:|--:|---|")
    for part in arguments.only:
        parts[part](time, arguments.cells)


if __name__ == "__main__":
    main()
