"""What a request will cost, known before it runs."""

from dataclasses import dataclass

# Rough rates of one core. They choose queues, shard sizes and refusals, never an answer.
SECONDS_PER_CELL = 8e-9
SECONDS_PER_NEIGHBOUR = 3e-8
SECONDS_PER_SCREENED_DIFFERENCE = 8e-12
SECONDS_PER_EXACT_DIFFERENCE = 4e-11
PAIR_OVERHEAD_IN_DIFFERENCES = 12

SHARD_SECONDS = 2.0
WORKING_BYTES = 300_000_000


@dataclass(frozen=True)
class Cost:
    """Seconds on one core, peak bytes, and whether other processes can help."""

    seconds: float
    bytes: int
    shareable: bool


def nearest_seconds(n_rows: int, n_features: float, n_neighbours: int) -> float:
    """Finding one row's nearest neighbours. With few features, a tree skips most rows."""
    visited = min(n_rows, 500 * 1.8 ** min(n_features, 64))
    screening = visited * (n_features + PAIR_OVERHEAD_IN_DIFFERENCES)
    summing = min(n_neighbours, n_rows) * (1 + n_features / 100)
    return float(screening * SECONDS_PER_SCREENED_DIFFERENCE + summing * SECONDS_PER_NEIGHBOUR)


def radius_seconds(n_rows: int, n_features: float) -> float:
    """Measuring one row against every other, and summing over the near ones."""
    return n_rows * (n_features + 2 * PAIR_OVERHEAD_IN_DIFFERENCES) * SECONDS_PER_EXACT_DIFFERENCE
