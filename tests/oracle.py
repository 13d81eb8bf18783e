"""The definitions of docs/algorithms.md in plain float64, with no thought for speed.

Cells are a float matrix with NaN for missing, and `categorical` flags its columns.
"""

import math
from functools import cache

import numpy as np
from scipy.stats import rankdata

TIE = 1e-12


def divide(a, b):
    a, b = np.broadcast_arrays(np.asarray(a, float), np.asarray(b, float))
    return np.divide(a, b, out=np.zeros(a.shape), where=b != 0)


def clipped(column):
    known = column[~np.isnan(column)]
    distinct, counts = np.unique(known, return_counts=True)
    last = len(distinct) - 1
    rare = counts <= 0.01 * len(known)
    positions = [max(0.05 * last, rare[0]), last - max(0.05 * last, rare[-1])]
    low, high = np.interp(positions, np.arange(last + 1), distinct)
    if high <= low:
        return column
    inliers = distinct[
        (distinct >= low - 10 * (high - low)) & (distinct <= high + 10 * (high - low))
    ]
    return column.clip(inliers.min(), inliers.max())


def unit_range(column):
    return (column - np.nanmin(column)) / (np.nanmax(column) - np.nanmin(column))


class Oracle:
    """Holds the features that vary, scaled."""

    def __init__(self, cells, y, categorical, task, options):
        self.options, self.task, self.categorical = options, task, categorical
        self.y = self.prepare_target(y.astype(float))
        self.x = np.array(cells, float)
        self.unit, self.centre = np.ones(len(categorical)), np.zeros(len(categorical))
        for f in range(len(categorical)):
            self.x[:, f] = self.prepare_column(f)
        self.levels = np.array([len(np.unique(c[~np.isnan(c)])) for c in self.x.T])

    def prepare_target(self, y):
        if self.task == "classification":
            return y
        inliers = clipped(y) if self.options.get("outliers", "clip") == "clip" else y
        return unit_range(inliers if (inliers != y).sum() <= max(1, 0.005 * len(y)) else y)

    def prepare_column(self, f):
        column, options = self.x[:, f], self.options
        known = ~np.isnan(column)
        if self.categorical[f]:
            values, counts = np.unique(column[known], return_counts=True)
            typical = values[counts.argmax()]
        else:
            if options.get("outliers", "clip") == "clip":
                column = clipped(column)
            if options.get("scaling") == "quantile":
                column = rankdata(column, nan_policy="omit")
            column = unit_range(column)
            if options.get("scaling") == "zscore":
                self.unit[f], self.centre[f] = 1 / np.nanstd(column), np.nanmean(column)
            typical = np.nanmedian(column)
        return np.where(known, column, typical) if options.get("missing") == "impute" else column

    def diffs(self, i):
        """From row i to every row, per feature. NaN where it is not known."""
        a, b = np.broadcast_arrays(self.x[i], self.x)
        diff = np.where(self.categorical, a != b, abs(a - b))
        guess = np.nan
        if self.options.get("missing") == "weka":
            v = np.where(np.isnan(a), b, a)
            farthest = np.where(np.isnan(v), 1, np.maximum(v, 1 - v))
            guess = np.where(self.categorical, 1 - 1 / self.levels, farthest)
        return np.where(np.isnan(a) | np.isnan(b), guess, diff) * self.unit

    def shares(self, features, emphasis):
        categorical, numeric_share = self.categorical[features], self.options.get("numeric_share")
        shares = np.ones(len(features))
        if numeric_share is not None and categorical.any() and not categorical.all():
            shares[categorical] = (1 - numeric_share) / categorical.sum()
            shares[~categorical] = numeric_share / (~categorical).sum()
        return shares * emphasis if (shares * emphasis).any() else shares

    def distances(self, i, features, shares):
        diff = self.diffs(i)[:, features]
        share = np.where(np.isnan(diff), 0, shares)
        diff, metric = np.nan_to_num(diff), self.options.get("metric", "manhattan")
        if metric == "cosine":
            z = np.nan_to_num((self.x - self.centre) * self.unit)[:, features]
            norms = np.sqrt((share * z[i] ** 2).sum(1) * (share * z**2).sum(1))
            return 1 - divide((share * z[i] * z).sum(1), np.where(norms < 1e-14, 0, norms))
        power = 2 if metric == "euclidean" else 1
        mean = divide((share * diff**power).sum(1), share.sum(1)) ** (1 / power)
        return np.where(share.sum(1) > 0, mean, 1)

    def weights(self, algorithm, features, emphasis=1.0, sample=None):
        name, n = algorithm["name"], len(self.y)
        targets, stands_for = sample or (range(n), np.full(n, 1 / n))
        shares = self.shares(features, emphasis)
        distances = cache(lambda i: self.distances(i, features, shares))
        power = 2 if self.options.get("diff") == "squared" else 1

        def diffs(i):
            return self.diffs(i)[:, features] ** power

        if name == "auto":
            name = "relieff" if self.task == "classification" else "rrelieff"
        if name == "rrelieff":
            return self.rrelieff(algorithm, distances, diffs, targets, stands_for)
        if "surf" in name:
            rows = self.surf(name, distances, diffs, targets)
        else:
            rows = self.relieff(algorithm, distances, diffs, targets)
        return stands_for @ np.array(list(rows))

    def class_factors(self, classes):
        _, inverse, sizes = np.unique(classes, return_inverse=True, return_counts=True)
        if self.options.get("class_weight") == "balanced":
            return (len(classes) / len(sizes) / sizes)[inverse]
        return np.ones(len(classes))

    def relieff(self, algorithm, distances, diffs, targets):
        binned = algorithm["name"] == "binned_relieff"
        classes = self.bins(algorithm) if binned else self.y
        factors, rows = self.class_factors(classes), np.arange(len(self.y))
        for i in targets:
            hits, misses, total, diff = 0, 0, 0, diffs(i)
            for c in np.unique(classes):
                mean = mean_diff(
                    diff, neighbour_weights(distances(i), (classes == c) & (rows != i), algorithm)
                )
                prior = factors[classes == c].sum()
                prior *= abs(self.y[i] - self.y[classes == c].mean()) if binned else 1
                if c == classes[i]:
                    hits = mean
                else:
                    misses, total = misses + prior * mean, total + prior
            yield factors[i] * (divide(misses, total) - hits)

    def bins(self, algorithm):
        count = algorithm.get("bins", 5)
        edges = np.arange(1, count) / count
        if algorithm.get("binning", "quantile") == "quantile":
            edges = np.quantile(self.y, edges)
        bins = (self.y[:, None] > edges + TIE).sum(1)
        return np.where((bins == 0) & (self.y == 1), 1, bins)

    def rrelieff(self, algorithm, distances, diffs, targets, stands_for):
        ca = c = rest_a = rest_m = 0
        for i, share in zip(targets, stands_for, strict=True):
            weight = share * neighbour_weights(distances(i), np.arange(len(self.y)) != i, algorithm)
            dy, diff = abs(self.y - self.y[i]), diffs(i)
            known, diff = ~np.isnan(diff), np.nan_to_num(diff)
            ca, c = ca + (weight * dy) @ diff, c + (weight * dy) @ known
            rest_a, rest_m = (
                rest_a + (weight * (1 - dy)) @ diff,
                rest_m + (weight * (1 - dy)) @ known,
            )
        return (divide(ca, c) - divide(rest_a, rest_m)) * (c + rest_m)

    def surf(self, name, distances, diffs, targets):
        rows, regression = np.arange(len(self.y)), self.task == "regression"
        factors = np.ones(len(rows)) if regression else self.class_factors(self.y)
        if not name.startswith("multi"):
            overall = np.mean([distances(i)[rows != i].mean() for i in rows])
        for i in targets:
            d, diff, others = distances(i), diffs(i), rows != i
            gap = abs(self.y - self.y[i])
            hit = gap < self.y.std(ddof=1) - TIE if regression else gap == 0
            multi = name.startswith("multi")
            mean, sd = (d[others].mean(), d[others].std()) if multi else (overall, 0)
            near, far = others & (d < mean - sd / 2 - TIE), others & (d > mean + sd / 2 + TIE)
            near_score, far_score = (
                mean_diff(diff, (chosen & ~hit) * factors) - mean_diff(diff, (chosen & hit) * 1.0)
                for chosen in (near, far)
            )
            yield factors[i] * (near_score - far_score * name.endswith("star"))


def neighbour_weights(distances, pool, algorithm):
    k = 1 if algorithm["name"] == "relief" else algorithm.get("n_neighbors", 10)
    order = np.flatnonzero(pool)[np.argsort(distances[pool])]
    rank, sigma = np.arange(len(order)), algorithm.get("sigma") or np.inf
    by_rank = np.exp(-((rank / sigma) ** 2)) * (rank < k)
    tie = np.cumsum(np.diff(distances[order], prepend=-np.inf) > TIE) - 1
    weight = np.zeros(len(distances))
    weight[order] = (np.bincount(tie, by_rank) / np.bincount(tie))[tie]
    return divide(weight, weight.sum())


def mean_diff(diffs, weight):
    diffs, weight = diffs[weight > 0], weight[weight > 0]
    return divide(weight @ np.nan_to_num(diffs), weight @ ~np.isnan(diffs))


def turf(oracle, algorithm, features, names):
    weights, alive, keep = np.zeros(len(features)), features, algorithm.get("keep", 10)
    while True:
        weights[alive] = oracle.weights(algorithm["base"], alive)
        if len(alive) <= keep:
            return weights
        count = math.ceil(round((1 - algorithm.get("drop", 0.5)) * len(alive), 9))
        ranked = sorted(alive, key=lambda f: (-round(weights[f], 12), names[f]))
        alive = np.sort(ranked[: max(keep, min(count, len(alive) - 1))])


def vls(oracle, algorithm, features, names):
    size = min(algorithm.get("subset_size") or max(5, math.ceil(len(features) / 4)), len(features))
    count = max(algorithm.get("n_subsets", 40), math.ceil(len(features) / size))
    random, subsets = np.random.default_rng(algorithm.get("random_state", 0)), []
    while len(subsets) < count:
        twice = np.tile(random.permutation(features), 2)
        subsets += [twice[start : start + size] for start in range(0, len(features), size)]
    weights = np.full(len(features), -np.inf)
    for subset in subsets[:count]:
        weights[subset] = np.maximum(weights[subset], oracle.weights(algorithm["base"], subset))
    return weights


def iterative(oracle, algorithm, features, names):
    weights = oracle.weights(algorithm["base"], features)
    for _ in range(algorithm.get("max_iter", 10) - 1):
        if not (weights > TIE).any():
            break
        previous = weights
        weights = oracle.weights(algorithm["base"], features, np.where(weights > TIE, weights, 0))
        if abs(weights - previous).max() < algorithm.get("tolerance", 1e-3):
            break
    return weights


def naive_weights(cells, y, categorical, task, algorithm, names=None, sample=None):
    """One weight per column. `sample` is some target rows, and the share that each stands for."""
    cells = np.where(np.isfinite(cells), cells, np.nan)
    varies = np.array([len(np.unique(c[~np.isnan(c)])) > 1 for c in cells.T])
    weights = np.zeros(cells.shape[1])
    if not varies.any():
        return weights
    options = algorithm.get("base", {}) | algorithm
    oracle = Oracle(cells[:, varies], y, np.asarray(categorical)[varies], task, options)
    features = np.arange(varies.sum())
    if wrapper := {"turf": turf, "vls": vls, "iterative": iterative}.get(algorithm["name"]):
        weights[varies] = wrapper(oracle, algorithm, features, np.array(names)[varies])
    else:
        weights[varies] = oracle.weights(algorithm, features, sample=sample)
    return weights
