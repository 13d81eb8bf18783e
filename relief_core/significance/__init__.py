"""Tests each feature against noise, while the other features keep their signal."""

from dataclasses import dataclass

from relief_core.notes import Note
from relief_core.problem import Problem
from relief_core.run import Run
from relief_core.table import Floats


@dataclass(frozen=True)
class Significance:
    """The arrays are aligned with `problem.columns`, and hold no NaN."""

    z_scores: Floats
    p_values: Floats
    q_values: Floats
    notes: list[Note]


def assess(problem: Problem, run: Run) -> Significance:
    raise NotImplementedError
