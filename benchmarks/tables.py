"""Random tables of many distributions, and a fair way to time a fit."""

import statistics
import time
from functools import partial

import fast_select
import numba
import numpy as np
from threadpoolctl import threadpool_limits

import relief_core

CELLS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "uniform": lambda random, shape: random.random(shape),
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "heavy tails": lambda random, shape: random.standard_cauchy(shape),
    "sorted rows": lambda random, shape: (
        np.sort(random.normal(size=(shape[0], 1)), axis=0) + random.normal(size=shape) / 3
    ),
    "clusters": lambda random, shape: (
        random.normal(size=shape) + 1_000 * random.integers(2, size=(shape[0], 1))
    ),
    "rounded": lambda random, shape: random.normal(size=shape).round(1),
    "mostly zero": lambda random, shape: random.random(shape) * (random.random(shape) < 0.1),
    "many levels": lambda random, shape: random.integers(max(shape[0] // 10, 2), size=shape) * 1.0,
    "binary": lambda random, shape: random.integers(2, size=shape, dtype=np.int8),
    "genotypes": lambda random, shape: (
        random.random((2, *shape), np.float32) < random.uniform(0.1, 0.5, shape[1])
    ).sum(axis=0, dtype=np.int8),
}
PEERS = {
    "ReliefF": partial(fast_select.ReliefF, n_neighbors=10),
    "MultiSURF": fast_select.MultiSURF,
}


def table(kind, shape, classes=2, missing=0.0):
    """The first two features decide the target, with noise. `classes` 0 leaves it numeric."""
    random = np.random.default_rng(shape)
    X = CELLS[kind](random, shape)
    y = X[:, 0] - 2.0 * X[:, 1] + random.normal(0, abs(X[:, 0] - X[:, 1]).mean(), len(X))
    if classes:
        y = y.argsort().argsort() * classes // len(y)
    if missing:
        X = np.where(random.random(shape) < missing, np.float32("nan"), X)
    return X, y


class Timer:
    """Wall-clock time on all cores or, on a busy machine, processor time on one thread."""

    def __init__(self, one_thread, budget=0.5):
        self.clock = time.process_time if one_thread else time.perf_counter
        self.n_jobs, self.budget = 1 if one_thread else -1, budget
        if one_thread:
            numba.set_num_threads(1)
            threadpool_limits(1)
        for name in PEERS:
            self.peer(name).fit(*table("normal", (100, 5)))
            self.peer(name).fit(*table("genotypes", (100, 5)))

    def ours(self, name, **parameters):
        """The weights alone."""
        return getattr(relief_core, name)(n_features_to_select=2, n_jobs=self.n_jobs, **parameters)

    def peer(self, name):
        return PEERS[name](n_features_to_select=2, backend="cpu", n_jobs=self.n_jobs)

    def __call__(self, work, *arguments):
        """The median of the warm runs that fit the budget. One that outlasts it is taken as is."""
        times = []
        while sum(times) < self.budget and len(times) < 30:
            start = self.clock()
            work(*arguments)
            times.append(self.clock() - start)
        return statistics.median(times[1:] or times)
