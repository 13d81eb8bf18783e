"""Small random tables of every kind of column, and a short way to weigh them."""

import numpy as np
from hypothesis import strategies as st

from relief_core.algorithms.base import ALGORITHMS, NeighbourRule
from relief_core.data.table import Table
from relief_core.job.request import WeighRequest
from relief_core.job.steps import weigh
from relief_core.runtime.run import Run
from tests.oracle import naive_weights

COLUMN_KINDS = {
    "normal": lambda random, n: random.normal(size=n),
    "skewed": lambda random, n: random.lognormal(sigma=2, size=n),
    "tenths": lambda random, n: random.integers(0, 8, n) / 10,
    "counts": lambda random, n: random.integers(0, 5, n),
    "percent": lambda random, n: random.integers(0, 101, n),
    "two_clusters": lambda random, n: random.normal(size=n) + 1e3 * (np.arange(n) % 2),
    "genotype": lambda random, n: random.binomial(2, 0.3, n),
    "mostly_zero": lambda random, n: random.normal(size=n) * (random.random(n) < 0.3),
    "category": lambda random, n: random.integers(0, 4, n),
    "odd_codes": lambda random, n: random.choice([-0.5, 0.25, 7, 1e6], n),
}
CATEGORICAL_KINDS = {"category", "odd_codes"}
RULES = {
    task: [
        name
        for name, rule in ALGORITHMS.items()
        if issubclass(rule, NeighbourRule) and task in rule.tasks and name != "auto"
    ]
    for task in ("classification", "regression")
}
# Tables that each take their own path: the path, the columns, the rows, and more for `make_case`.
LARGE = {
    "two features": ("tree", ["skewed", "normal"], 20_000, {}),
    "two features with gaps": ("tree", ["skewed", "normal"], 20_000, {"gaps": 0.01}),
    "few features": ("tree", ["normal", "skewed", "tenths", "category"], 30_000, {}),
    "few features in bytes": ("tree", ["percent"] * 3, 30_000, {}),
    "screened": ("screen", ["normal"] * 300, 2_500, {"classes": 3}),
    "screened in chunks": ("screen", ["normal"] * 30, 34_000, {}),
    "screened with ties": ("screen", ["tenths"] * 12, 2_000, {}),
    "more points than a chunk": ("uint16", ["normal"] * 30 + ["category"], 34_000, {}),
    "rounded": ("uint16", ["normal", "skewed"] * 80 + ["category"], 450, {"classes": 5}),
    "rounded with ties": ("uint16", ["tenths"] * 12 + ["category"], 2_000, {}),
    "clusters": ("int32", ["two_clusters"] * 40, 900, {}),
    "mixed with gaps": ("uint16", ["normal", "counts", "odd_codes"] * 30, 450, {"gaps": 0.1}),
    "wide": ("uint16", ["normal", "skewed"] * 4_200, 70, {}),
    "wide with gaps": ("uint64", ["normal", "category"] * 800, 70, {"gaps": 0.1}),
    "genotypes": ("uint64", ["genotype"] * 301, 300, {}),
    "genotypes and categories": ("uint64", ["genotype", "category"] * 150, 300, {}),
    "genotypes with gaps": ("uint64", ["genotype"] * 701, 100, {"gaps": 0.05}),
    "huge tie groups": ("uint16", ["category", "genotype"], 6_000, {}),
}


class Case:
    def __init__(self, cells, y, categorical, task):
        self.cells, self.y, self.categorical, self.task = cells, y, np.array(categorical), task
        self.names = [f"f{f:04}" for f in range(cells.shape[1])]

    def __repr__(self):
        return f"Case({self.cells.shape}, {self.task}, categorical={self.categorical.sum()})"

    def weighing(self, algorithm, run=None, wrap=np.asarray):
        table = Table([*self.names, "y"], wrap(np.column_stack([self.cells, self.y])))
        request = WeighRequest(
            target="y",
            task=self.task,
            features=self.names,
            categorical=np.array(self.names)[self.categorical].tolist(),
            algorithm=algorithm,
        )
        return weigh(table, request, run or Run())

    def weights(self, algorithm, run=None, wrap=np.asarray):
        return self.weighing(algorithm, run, wrap).weights[:-1]

    def expected(self, algorithm, sample=None):
        arguments = self.cells, self.y, self.categorical, self.task, algorithm
        return naive_weights(*arguments, self.names, sample)


def make_case(kinds, n_rows, task="classification", gaps=0.0, copies=1, classes=2, seed=0):
    random = np.random.default_rng(seed)
    cells = np.column_stack([COLUMN_KINDS[kind](random, n_rows) for kind in kinds]).astype(float)
    cells[random.random(cells.shape) < gaps] = np.nan
    cells = np.tile(cells, (copies, 1))
    if task == "classification":
        y = random.integers(0, classes, len(cells))
        y[:2] = 0, 1
    else:
        y = np.nan_to_num(cells[:, 0]).clip(-3, 3) + random.normal(size=len(cells)).round(1)
        y[:2] = -1, 1
    return Case(cells, y.astype(float), [kind in CATEGORICAL_KINDS for kind in kinds], task)


def cases(kinds=tuple(COLUMN_KINDS)):
    return st.builds(
        make_case,
        kinds=st.lists(st.sampled_from(kinds), min_size=1, max_size=7),
        n_rows=st.sampled_from([40, 2, 3, 9, 65, 110]),
        task=st.sampled_from(list(RULES)),
        gaps=st.sampled_from([0, 0, 0.1, 0.6]),
        copies=st.sampled_from([1, 1, 2]),
        classes=st.sampled_from([2, 3, 7]),
        seed=st.integers(0, 10**6),
    )


@st.composite
def algorithms(draw, case):
    """Any rule for the case's task, with any options that suit it."""
    name = draw(st.sampled_from(RULES[case.task]))
    choices = {
        "missing": ["weka", "impute"],
        "outliers": ["keep"],
        "scaling": ["zscore", "quantile"],
        "metric": ["euclidean"] if case.categorical.any() else ["euclidean", "cosine"],
        "diff": ["squared"],
        "numeric_share": [0.0, 0.3, 1.0],
    }
    if "relieff" in name:
        choices |= {"n_neighbors": [1, 3, 20, 300], "sigma": [0.5, 4.0]}
    if name == "murelief":
        choices |= {"n_neighbors": [1, 3, 300]}
    if name == "binned_relieff":
        choices |= {"bins": [2, 9], "binning": ["width"]}
    if case.task == "classification" or name == "binned_relieff":
        choices |= {"class_weight": ["balanced"]}
    chosen = draw(st.lists(st.sampled_from(list(choices)), max_size=4, unique=True))
    algorithm = {option: draw(st.sampled_from(choices[option])) for option in chosen}
    if algorithm.get("metric") == "cosine" and algorithm.get("missing") == "weka":
        del algorithm["missing"]
    return {"name": name, **algorithm}
