"""The target column, and the task that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from relief_core.data.notes import Note, counted, listed
from relief_core.data.table import Floats, Indices, Table
from relief_core.errors import InputError
from relief_core.preparation.missing_codes import find_codes, note_on_codes

Task: TypeAlias = Literal["classification", "regression"]

SURELY_CLASSES = 10
SURELY_QUANTITIES = 100
RARE_CLASS_ROWS = 10
AFFIRMATIVE = {"1", "yes", "true"}


@dataclass(frozen=True)
class Target:
    """`values` has no gaps. For classification it holds positions in `labels`, all in use."""

    task: Task
    values: Floats
    labels: Sequence[str] = ()

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @cached_property
    def classes(self) -> Indices:
        return self.values.astype(np.intp)

    @property
    def positive_class(self) -> int:
        """Of two classes, the one whose rate is shown: the affirmative, or else the rarer."""
        affirmative = [label.casefold() in AFFIRMATIVE for label in self.labels]
        return affirmative.index(True) if any(affirmative) else int(self.values.mean() <= 0.5)

    @cached_property
    def unit_values(self) -> Floats:
        """The values, scaled to run from 0 to 1."""
        # The range of the largest numbers would overflow, and half of the smallest is 0.
        values = self.values / 2 if abs(self.values).max() > 1 else self.values
        scaled: Floats = (values - values.min()) / (np.ptp(values) or 1)
        return scaled


def read_target(
    table: Table,
    name: str,
    task: Task | None,
    algorithm: str,
    supported: tuple[Task, ...],
    categorical: Sequence[str],
    blanks_codes: bool,
) -> tuple[Target, Indices, list[Note]]:
    """The target, the rows that have one, and what was inferred or dropped."""
    position = table.position(name, "target")
    values = table.column(position)
    notes, coded = [], position in table.levels or name in categorical
    if blanks_codes and not coded and (codes := find_codes(values)):
        values[np.isin(values, codes)] = np.nan
        notes.append(note_on_codes(codes, f"the target '{name}'"))
    rows = np.flatnonzero(values == values)
    values = values[rows]
    ordered = np.sort(values)
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    if len(distinct) < 2:
        found = "only one value" if len(distinct) else "no values"
        raise InputError(
            f"The target '{name}' has {found} in {counted(table.n_rows, 'sample')}, so there is "
            "nothing to explain. Choose another target, or add rows: one class is not enough."
        )
    if task is not None and task not in supported:
        raise InputError(
            f"`{algorithm}` is for {supported[0]}, but `task` is {task}. "
            "Leave `task` out, or use the algorithm `auto`."
        )
    if dropped := table.n_rows - len(rows):
        message = f"Dropped {counted(dropped, 'row')} with no value for '{name}'."
        notes.append(Note(code="rows_dropped", message=message))

    shape = _Shape(name, distinct, len(rows), coded)
    if task is None and len(supported) > 1:
        chosen, evidence = shape.infer()
        message = f"'{name}' holds {evidence}, so the task is {chosen}. Set `task` to change that."
        notes.append(Note(code="task_inferred", message=message))
    else:
        chosen = task or supported[0]
    shape.refuse_misfit(chosen, insisted=task is not None)
    if chosen == "regression":
        return Target(chosen, values), rows, notes

    levels = table.levels.get(position)
    labels = [levels[int(v)] if levels else f"{v:.15g}" for v in distinct.tolist()]
    target = Target(chosen, np.searchsorted(distinct, values).astype(np.float64), labels)
    return target, rows, [*notes, *_rare_classes(target)]


@dataclass(frozen=True)
class _Shape:
    """What the target's distinct values say about the task."""

    name: str
    distinct: Floats
    n_rows: int
    categorical: bool

    @property
    def fractional(self) -> bool:
        return bool((self.distinct % 1).any())

    @property
    def seldom_repeats(self) -> bool:
        return self.n_rows < 2 * len(self.distinct)

    def infer(self) -> tuple[Task, str]:
        count = len(self.distinct)
        if self.categorical:
            return "classification", f"{count:,} categories"
        if self.fractional:
            return "regression", "fractions"
        evidence = f"{count:,} different whole numbers"
        if count > SURELY_QUANTITIES or self.seldom_repeats:
            return "regression", evidence
        if count <= SURELY_CLASSES:
            return "classification", evidence
        raise InputError(
            f"The target '{self.name}' holds {evidence}, which could be classes or quantities. "
            "Set `task` to `classification` or `regression`."
        )

    def refuse_misfit(self, task: Task, insisted: bool) -> None:
        count = len(self.distinct)
        if task == "regression" and self.categorical:
            raise InputError(
                f"The target '{self.name}' holds categories, and regression needs numbers. "
                "Use `relieff` or `auto`, with `task` left out."
            )
        if task == "regression" or count <= SURELY_CLASSES:
            return
        if self.categorical:
            if count == self.n_rows:
                raise InputError(
                    f"The target '{self.name}' is different in every row, like an identifier, so "
                    "it has no classes to tell apart. Choose another target."
                )
            return
        many = count > SURELY_QUANTITIES
        fractional = self.fractional
        if self.seldom_repeats or ((many and fractional) if insisted else (many or fractional)):
            raise InputError(
                f"The target '{self.name}' is continuous, with {count:,} different numbers in "
                f"{self.n_rows:,} rows, so it cannot be scored as classes. Use `rrelieff` or "
                "`auto` with `task` left out, or name it in `categorical` if it does hold codes."
            )


def _rare_classes(target: Target) -> list[Note]:
    sizes = np.bincount(target.classes).tolist()
    rare = [
        label for label, size in zip(target.labels, sizes, strict=True) if size < RARE_CLASS_ROWS
    ]
    if not rare:
        return []
    message = (
        f"Classes with fewer than {RARE_CLASS_ROWS} rows: {listed(rare)}. Their rows are far "
        "from everyone's neighbourhood, which raises every weight, so noise can score above 0."
    )
    return [Note(code="rare_classes", message=message)]
