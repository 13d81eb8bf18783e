"""Columns that give the target away, and so were probably made from it."""

import numpy as np

from relief_core.data.notes import Note, listed
from relief_core.data.table import Floats, Indices
from relief_core.preparation.prepared import Prepared

FEWEST_ROWS = 30
MOST_TERMS = 5
# The share of the variation that is left by one column that restates the target, and by a sum.
LEFT_BY_ONE, LEFT_BY_SUM = 0.01, 1e-4


def find_leaks(
    prepared: Prepared, rows: Indices, suspects: Indices, target_name: str
) -> list[Note]:
    """`rows` are distinct and in random order. `suspects` are the best features."""
    if len(rows) < FEWEST_ROWS or not len(suspects):
        return []
    cells = prepared.table.take_columns(prepared.columns[suspects]).take_rows(rows)
    values, names = cells.dense(np.arange(len(suspects))), np.array(cells.names)
    target, classes = prepared.target.unit_values[rows], prepared.target.task == "classification"
    alone = np.array([_left_by(column, target, classes) <= LEFT_BY_ONE for column in values.T])
    notes = [_note([name], target_name) for name in names[alone].tolist()]
    if not classes:
        summable = ~alone & ~prepared.categorical[suspects]
        if terms := names[summable][_terms_of_sum(values[:, summable], target)].tolist():
            notes.append(_note(terms, target_name))
    return notes


def _note(names: list[str], target_name: str) -> Note:
    subject, it_is, it = f"'{names[0]}' alone", "it is", "it"
    if len(names) > 1:
        subject, it_is, it = f"A sum of {listed(names)}", "they are", "them"
    message = (
        f"{subject} gives '{target_name}' away. If {it_is} made from the target, or known only "
        f"afterwards, name {it} in `exclude` and score again to see what else matters."
    )
    return Note(code="possible_leak", message=message, columns=names)


def _left_by(column: Floats, target: Floats, classes: bool) -> float:
    """How far the target differs between rows that are adjacent by the column, against any two."""
    steps = np.diff(target[column.argsort(kind="stable")])
    if not classes:
        return float(np.square(steps).mean() / (2 * target.var() or np.nan))
    shares = np.unique(target, return_counts=True)[1] / len(target)
    # Even a perfect column must pass from each class to the next.
    changes = max(int(np.count_nonzero(steps)) - (len(shares) - 1), 0)
    return float(changes / len(steps) / (1 - shares @ shares or np.nan))


def _terms_of_sum(values: Floats, target: Floats) -> list[int]:
    """The few columns of which the target is a linear function, if there are such."""
    known = np.isfinite(values)
    usable = np.flatnonzero(known.mean(axis=0) > 0.9)
    complete = known[:, usable].all(axis=1)
    if len(usable) < 2 or complete.sum() < max(FEWEST_ROWS, 3 * len(usable)):
        return []
    series = np.column_stack([values[complete][:, usable], target[complete]])
    series /= np.abs(series).max(axis=0) + 1e-300
    series -= series.mean(axis=0)
    products = series.T @ series

    def left_by(terms: list[int]) -> float:
        moments = products[terms, -1]
        fitted = np.linalg.lstsq(products[np.ix_(terms, terms)], moments, rcond=1e-12)[0] @ moments
        return float(1 - fitted / (products[-1, -1] or np.nan))

    terms = list(range(len(usable)))
    if not left_by(terms) <= LEFT_BY_SUM:
        return []
    for term in reversed(range(len(usable))):
        rest = [other for other in terms if other != term]
        if rest and left_by(rest) <= LEFT_BY_SUM:
            terms = rest
    return list(usable[terms].tolist()) if 2 <= len(terms) <= MOST_TERMS else []
