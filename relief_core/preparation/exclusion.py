"""Which columns are left out for what they hold: identifiers, gaps, too little variation."""

import re

import numpy as np

from relief_core.data.notes import Excluded
from relief_core.data.table import Flags, Floats, Table
from relief_core.preparation.histograms import histograms
from relief_core.preparation.profile import Columns, strips

IDENTIFIER_MIN_ROWS = 50
NEARLY_ALL = 0.9
IDENTIFIER_NAME = re.compile(
    r"""(?<![A-Za-z])(?i:id|uid|idx|index|key|serial|no|nr|row|rowid)\.?$  # order_id, Row No.
      | ^(?i:id)(?![A-Za-z])                                               # id_order
      | [a-z](ID|Id)$                                                      # customerID
      | (?i:(customer|user|order|patient|sample|subject|record|account|row)[ _]?(id|number))$
      | 编号 | 序号""",
    re.VERBOSE,
)


def exclusions(
    whole_table: Table,
    columns: Columns,
    identifiers: bool,
    max_missing: float,
    min_variance: float | None,
) -> tuple[Flags, list[Excluded]]:
    """Flags the columns that stay. `whole_table` still has the rows with no target."""
    findings: dict[str, Flags] = {}
    if identifiers and whole_table.n_rows >= IDENTIFIER_MIN_ROWS:
        findings["identifier"] = _identifiers(whole_table, columns)
    if max_missing < 1:
        n_rows = columns.table.n_rows
        findings["too_many_missing"] = (n_rows - columns.known) / n_rows > max_missing
    if min_variance is not None:
        findings["low_variance"] = _variances(columns) < min_variance
    kept, excluded = np.ones(len(columns), bool), []
    for reason, found in findings.items():
        names = columns.names(found & kept)
        excluded += [Excluded.model_validate({"name": name, "reason": reason}) for name in names]
        kept &= ~found
    return kept, excluded


def _identifiers(table: Table, columns: Columns) -> Flags:
    # Only whole numbers with room for a value per row need a closer look.
    found = columns.whole & (columns.high + 1 >= columns.low + NEARLY_ALL * columns.known)
    for index in np.flatnonzero(found).tolist():
        position = int(columns.positions[index])
        named = bool(IDENTIFIER_NAME.search(table.names[position]))
        half_room = columns.high[index] / 2 - columns.low[index] / 2
        found[index] = (
            columns.categorical[index] or named or half_room < table.n_rows / 2
        ) and _is_identifier(table.column(position), columns.categorical[index], named)
    return found


def _is_identifier(column: Floats, categorical: bool, named: bool) -> bool:
    known = column[column == column]
    if len(known) < IDENTIFIER_MIN_ROWS / 2:
        return False
    distinct = np.unique(known)
    if categorical:
        return len(distinct) >= NEARLY_ALL * len(known)
    return len(distinct) == len(known) and (named or bool(np.ptp(distinct) + 1 == len(known)))


def _variances(columns: Columns) -> Floats:
    """The variance of numbers, and for categories the chance that two rows differ."""
    variances = np.zeros(len(columns))
    varying = np.flatnonzero(columns.low < columns.high)
    for strip in strips(columns.table, len(varying)):
        found = histograms(columns, chosen := varying[strip])
        with np.errstate(over="ignore", invalid="ignore"):
            spread = found.mean((found.values - found.spread(found.mean(found.values))) ** 2)
        alike = found.mean(found.counts * 1.0) / columns.known[chosen]
        variances[chosen] = np.where(columns.categorical[chosen], 1 - alike, spread)
    return variances
