"""A table made ready for the engine and the tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relief_core.data.names import take_names
from relief_core.data.notes import Excluded, Note
from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.engine.space import Space
from relief_core.preparation.target import Target


@dataclass(frozen=True)
class Prepared:
    """The rows in use and their features, scaled.

    `space` holds the table's `columns`, which all vary. The `constant` ones score 0 without it.
    `rows` are the positions of the rows in use in the table as it came.
    `covariates` holds those that vary, scaled like the features, and `times` the `time` column.
    """

    table: Table
    rows: Indices
    target: Target
    columns: Indices
    constant: Indices
    space: Space
    groups: Indices | None
    seed: int
    excluded: list[Excluded]
    notes: list[Note]
    covariates: Space | None
    times: Floats | None
    independent_rows: bool

    @property
    def categorical(self) -> Flags:
        return self.space.features.categorical

    @cached_property
    def names(self) -> Sequence[str]:
        if len(self.columns) == len(self.table.names):
            return self.table.names
        return take_names(self.table.names, self.columns)

    def by_column(self, values: Floats, otherwise: float) -> Floats:
        """From a value for each feature of the space to one for each column of the table."""
        spread = np.full(len(self.table.names), otherwise)
        spread[self.columns] = values
        return spread
