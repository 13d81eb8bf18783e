"""A table cut down to what a ranking selected."""

from collections.abc import Sequence

from relief_core.ranking import Ranking
from relief_core.table import Table


def reduce_table(table: Table, ranking: Ranking, selected: Sequence[str], weighted: bool) -> Table:
    """The `selected` columns, and the target where `table` has it."""
    raise NotImplementedError
