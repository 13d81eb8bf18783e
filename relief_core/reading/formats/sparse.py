"""A matrix of numbers that is never made dense."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.notes import Note
from relief_core.data.table import Table
from relief_core.errors import InputError
from relief_core.reading import missing, names
from relief_core.reading.limits import NoRows, TableLimits
from relief_core.reading.messages import quoted
from relief_core.reading.narrow import narrowed
from relief_core.reading.options import Reading, ReadOptions


@dataclass
class Sparse:
    names: list[str]
    values: Any
    reading: Reading
    notes: list[Note] = field(default_factory=list)

    def to_table(self, options: ReadOptions, limits: TableLimits) -> Table:
        names.check(self.names, limits)
        if not self.values.shape[0]:
            raise NoRows
        for name, wanted in (options.column_types or {}).items():
            if wanted == "categorical" and name in self.names:
                raise InputError(
                    f"A sparse table holds only numbers. Leave {quoted(name)} out of "
                    "`column_types`, and name it in the job's `categorical`."
                )
        values = sparse.csc_array(self.values, dtype=np.float64)
        values.sum_duplicates()
        values.data = narrowed(missing.blank_out(values.data, options.missing))
        return Table(self.names, values)
