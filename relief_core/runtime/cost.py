"""What a request will cost, known before it runs."""

from dataclasses import dataclass

# Rough rates of one core. They choose queues, shard sizes and refusals, never an answer.
SECONDS_PER_CELL, SECONDS_PER_RANKED_CELL, SECONDS_PER_COLUMN = 8e-9, 6e-8, 6e-6
# Picking and sorting one row's candidates in one pool, after a scan.
SORTING_SECONDS = 1e-6

SHARD_SECONDS = 2.0
WORKING_BYTES = 300_000_000


@dataclass(frozen=True)
class Cost:
    """Seconds on one core, peak bytes, and whether other processes can help."""

    seconds: float
    bytes: int
    shareable: bool


def scan_seconds(n_rows: float, n_features: float) -> float:
    """Measuring one row against every other, in coarse codes."""
    return n_rows * (n_features + 25) * 1.8e-11


def screen_seconds(n_rows: float, n_features: float, points: float) -> float:
    """Screening every row by its byte codes, and measuring so many points."""
    return (n_rows * (n_features + 19) * 0.008 + points * (30 + n_features / 4)) * 1e-9


def tree_seconds(n_features: float, branches: float, leaves: float, points: float) -> float:
    """From a tree's counts of one row's work."""
    words = 1 + n_features / 8
    return (branches * 30 * words + leaves * 3.5 * words + points * (25 + 5 * words)) * 1e-9


def tree_may_help(n_rows: int, n_features: float, n_pools: int) -> bool:
    return n_features <= 64 and n_rows / n_pools >= 2_000 * max(3, n_features - 4)


def nearest_seconds(n_rows: int, n_features: float, n_pools: int, n_neighbours: int) -> float:
    """Finding one row's nearest neighbours in each pool, and adding up their diffs."""
    pool = n_rows / n_pools
    search, neighbours = scan_seconds(pool, n_features), min(n_neighbours, pool)
    if tree_may_help(n_rows, n_features, n_pools):
        # As for normal features. Related ones leave fewer leaves to read.
        leaves = min(pool / 64, 0.1 * 1.75**n_features * pool**0.3)
        search = min(search, tree_seconds(n_features, leaves / 20, leaves, 8 * neighbours))
    sorting = SORTING_SECONDS * min(pool / 100, 1)
    return float(n_pools * (search + sorting + neighbours * (n_features + 200) * 2e-10))


def radius_seconds(n_rows: int, n_features: float) -> float:
    """Measuring one row against every other, and summing over the near ones."""
    return n_rows * (n_features + 35) * 7e-11
