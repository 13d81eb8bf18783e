"""Column names, of which a sparse matrix may have millions that nobody reads."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from relief_core.data.table import Indices


class NumberedNames(Sequence[str]):
    """scikit-learn's names for unnamed columns, x0, x1, ..., made only when asked for."""

    def __init__(self, numbers: Indices) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return (f"x{number}" for number in self.numbers.tolist())

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return list(NumberedNames(self.numbers[index]))
        return f"x{self.numbers[index]}"


def take_names(names: Sequence[str], positions: Indices) -> Sequence[str]:
    if isinstance(names, NumberedNames):
        return NumberedNames(names.numbers[positions])
    return [names[position] for position in positions.tolist()]


def sorted_by_name(names: Sequence[str], positions: Indices) -> Indices:
    if not isinstance(names, NumberedNames):
        return np.array(sorted(positions.tolist(), key=names.__getitem__), np.intp)
    # As text, x10 comes between x1 and x2: numbers compare as if padded with zeros, shortest first.
    numbers, powers = names.numbers[positions], 10 ** np.arange(1, 13)
    digits = powers.searchsorted(numbers, "right")
    return positions[(numbers * powers[::-1][digits] * len(powers) + digits).argsort()]
