"""The definitions of docs/algorithms.md in plain float64, with no thought for speed.

Cells are a float matrix with NaN for missing, and `categorical` flags its columns.
"""

import math
from functools import cache

import numpy as np
from scipy.stats import rankdata

TIE = 1e-12


def sigmoid(depths):
    return 2 / (1 + np.exp(-4 * abs(depths))) - 1


# Whether the radius is each row's own, the dead band, whether far rows count, and their weights.
RADIUS_RULES = {
    "surf": (False, 0, False, np.ones_like),
    "surfstar": (False, 0, True, np.ones_like),
    "multisurf": (True, 0.5, False, np.ones_like),
    "multisurfstar": (True, 0.5, True, np.ones_like),
    "swrf": (False, 0, False, sigmoid),
    "swrfstar": (False, 0, True, sigmoid),
    "multiswrf": (True, 0, False, sigmoid),
    "multiswrfstar": (True, 0, True, sigmoid),
    "multiswrfdb": (True, 0.5, False, sigmoid),
    "multiswrfdbstar": (True, 0.5, True, sigmoid),
}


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
        if name in RADIUS_RULES:
            rows = self.radius_rule(name, distances, diffs, targets, self.categorical[features])
        elif name == "murelief":
            rows = self.murelief(algorithm, distances, diffs, targets)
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

    def hits(self, i):
        apart = abs(self.y - self.y[i])
        return apart < self.y.std(ddof=1) - TIE if self.task == "regression" else apart == 0

    def radius_rule(self, name, distances, diffs, targets, categorical):
        per_row, dead_band, uses_far, weigh = RADIUS_RULES[name]
        rows, factors = np.arange(len(self.y)), self.class_factors(self.y)
        if not per_row:
            table = [*np.concatenate([distances(i)[rows != i] for i in rows])]
            table += [0] * len(rows) * (weigh is sigmoid)
            mean, sd = np.mean(table), np.std(table)
        for i in targets:
            d, diff, others, hit, total = distances(i), diffs(i), rows != i, self.hits(i), 0
            if per_row:
                mean, sd = d[others].mean(), d[others].std()
            for side in (1, -1) if uses_far else (1,):
                beyond = side * (mean - d) - dead_band * sd
                weight = weigh(divide(beyond, sd))
                for sign, group in ((1, ~hit), (-1, hit)):
                    counted = factors * (group & others & (beyond > TIE))
                    mean_weight = divide(counted @ weight, counted.sum())
                    total += side * sign * mean_weight * mean_diff(diff, counted * weight)
                    if weigh is sigmoid and side < 0:
                        total += sign * np.where(categorical, mean_weight, counted.any())
            yield factors[i] * total

    def murelief(self, algorithm, distances, diffs, targets):
        rows, factors = np.arange(len(self.y)), self.class_factors(self.y)
        for i in targets:
            d, hit, pools = distances(i), self.hits(i), [~self.hits(i)]
            if self.task == "classification":
                pools = [self.y == c for c in np.unique(self.y[~hit])]
            means = [
                mean_diff(diffs(i), neighbour_weights(-abs(d - mean), pool, algorithm))
                for pool in [hit & (rows != i), *pools]
                for mean in [divide(d @ pool, pool.sum())]
            ]
            priors = np.array([factors[pool].sum() for pool in pools])
            scale = 1 - 1 / hit.sum() if hit.sum() <= algorithm.get("n_neighbors", 10) else 1
            yield factors[i] * (divide(priors, priors.sum()) @ means[1:] - scale * means[0])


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
