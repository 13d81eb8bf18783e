"""The Relief family. A class declared here with a `name` joins HTTP, OpenAPI and Python."""

from typing import TYPE_CHECKING

from relief_core.algorithms import nearest, radius, unusual, wrappers
from relief_core.algorithms.base import ALGORITHMS, Algorithm, tagged_union
from relief_core.algorithms.nearest import Auto

if TYPE_CHECKING:
    AnyAlgorithm = Algorithm
else:
    AnyAlgorithm = tagged_union(Algorithm)

__all__ = [
    "ALGORITHMS",
    "Algorithm",
    "AnyAlgorithm",
    "Auto",
    "nearest",
    "radius",
    "unusual",
    "wrappers",
]
