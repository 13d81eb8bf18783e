"""Brings new rows to the baseline's columns, types and category codes."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.notes import Note, notes_on
from relief_core.data.spelling import are_one_word, to_label, to_number
from relief_core.data.table import Floats, Table
from relief_core.job.plan import plan
from relief_core.job.request import WeighRequest


def freeze(baseline: Table, request: WeighRequest) -> Table:
    """The baseline's columns and types with no rows, as the `like` of `concatenate`.

    Classes, groups and `categorical` columns are categories here even if the baseline writes them
    as numbers, so that a new one may be text.
    """
    coded = [*request.categorical, *([] if request.group is None else [request.group])]
    if plan(baseline, request).target.task == "classification":
        coded.append(request.target)
    levels = {**{baseline.positions[name]: () for name in coded}, **baseline.levels}
    return Table(baseline.names, np.empty((0, len(baseline.names))), levels)


def concatenate(tables: Sequence[Table], like: Table) -> Table:
    """The rows of `tables` in turn, under the columns and types of `like`, whose rows are unused.

    Extra columns are dropped. A column that no table has stays absent, and one that only some
    have is missing in the others. The labels of `like` keep their codes and new ones follow.
    Text in a numeric column is missing unless it spells a number.
    """
    names = [name for name in like.names if any(name in table.positions for table in tables)]
    codebooks = {
        position: _Codebook(like.levels[like.positions[name]])
        for position, name in enumerate(names)
        if like.positions[name] in like.levels
    }
    parts = [_aligned(table, names, codebooks) for table in tables]
    levels = {position: codebook.labels for position, codebook in codebooks.items()}
    return Table(names, _stacked(parts), levels)


def passed_over(tables: Sequence[Table], like: Table, known: Container[str]) -> list[Note]:
    """What `concatenate` leaves out: columns that are not `known`, and text among numbers."""
    extra = {name: None for each in tables for name in each.names if name not in known}
    textual = {
        table.names[position]: None
        for table in tables
        for position in table.levels
        if (at := like.positions.get(table.names[position])) is not None and at not in like.levels
    }
    return notes_on(
        extra_columns=(list(extra), "Ignored, because the baseline does not have them: {}."),
        text_in_numbers=(
            list(textual),
            "Numeric in the baseline, so text that spells no number counts as missing: {}.",
        ),
    )


class _Codebook:
    """The labels of one column. Other spellings of a number or a word are the same category."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels: list[str] = []
        self._by_label: dict[str, int] = {}
        self._by_number: dict[float, int] = {}
        self._by_word: dict[str, int] = {}
        for label in labels:
            self._add(label)

    def codes(self, labels: Sequence[str]) -> Floats:
        """The codes of one table's labels. Those it tells apart, as "1" and "01", stay apart."""
        taken = {self._by_label[label] for label in labels if label in self._by_label}
        codes = []
        for label in labels:
            code = self._by_label.get(label)
            if code is None:
                code = self._respelled(label)
                if code is None or code in taken:
                    code = self._add(label)
                taken.add(code)
            codes.append(code)
        return np.array(codes, dtype=np.float64)

    def _respelled(self, label: str) -> int | None:
        code = self._by_word.get(label.lower())
        if code is not None and are_one_word([label, self.labels[code]]):
            return code
        return self._by_number.get(to_number(label))

    def _add(self, label: str) -> int:
        code = self._by_label[label] = len(self.labels)
        self.labels.append(label)
        self._by_word.setdefault(label.lower(), code)
        number = to_number(label)
        # A float cannot tell long identifiers apart.
        if abs(number) < 2**53:
            self._by_number.setdefault(number, code)
        return code


def _aligned(table: Table, names: Sequence[str], codebooks: dict[int, _Codebook]) -> Any:
    sources = [table.positions.get(name) for name in names]
    rewritten = {
        position: _rewritten(table, source, codebooks.get(position))
        for position, source in enumerate(sources)
        if source is None or source in table.levels or position in codebooks
    }
    if sparse.issparse(table.values):
        extended = sparse.hstack(
            [table.values, *(sparse.csc_array(cells[:, None]) for cells in rewritten.values())],
            format="csc",
        )
        appended = {position: len(table.names) + index for index, position in enumerate(rewritten)}
        return extended[:, [appended.get(index, source) for index, source in enumerate(sources)]]
    values = table.values[:, [source or 0 for source in sources]]
    if rewritten:
        values = values.astype(np.float64, copy=False)
    for position, cells in rewritten.items():
        values[:, position] = cells
    return values


def _rewritten(table: Table, source: int | None, codebook: _Codebook | None) -> Floats:
    if source is None:
        return np.full(table.n_rows, np.nan)
    cells = table.column(source)
    known = ~np.isnan(cells)
    if source in table.levels:
        labels, positions = table.levels[source], cells[known].astype(np.intp)
    else:
        numbers, positions = np.unique(cells[known], return_inverse=True)
        labels = [to_label(number) for number in numbers]
    meanings = codebook.codes(labels) if codebook else np.array([*map(to_number, labels)])
    cells[known] = meanings[positions]
    return cells


def _stacked(parts: list[Any]) -> Any:
    if not parts:
        return np.empty((0, 0))
    if any(sparse.issparse(part) for part in parts):
        return sparse.vstack([sparse.csc_array(part) for part in parts], format="csc")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
