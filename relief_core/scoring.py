"""A whole job: weights, significance, selection and analyses."""

from relief_core.cost import Cost
from relief_core.ranking import Ranking
from relief_core.request import ScoreRequest
from relief_core.run import Run
from relief_core.selection import Selection
from relief_core.table import Table


def check(table: Table, request: ScoreRequest) -> Cost:
    """Refuses what is knowable at submission, from the names, levels and target alone."""
    raise NotImplementedError


def score(table: Table, request: ScoreRequest, run: Run) -> Ranking:
    raise NotImplementedError


def reselect(ranking: Ranking, selection: Selection, table: Table | None = None) -> list[str]:
    """The features that another selection keeps. Only `max_correlation` needs the table."""
    raise NotImplementedError
