"""The narrowest dtype that loses nothing. A genotype then takes one byte and not eight."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[Any]

# From here on, float64 skips whole numbers.
EXACT_WHOLE_NUMBERS = 2**53
_NARROW = (np.int8, np.int16, np.float32)
_GLANCE = 64


def narrowed(values: Matrix) -> Matrix:
    """The same values in the same memory order, as int8, int16, float32 or float64."""
    glance = values[(slice(_GLANCE),) * values.ndim]
    for dtype in _NARROW:
        if values.dtype == dtype:
            return values
        if _exactly(glance, dtype) is not None and (cast := _exactly(values, dtype)) is not None:
            return cast
    return values.astype(np.float64, copy=False)


def _exactly(values: Matrix, dtype: type[np.generic]) -> Matrix | None:
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype)
    return cast if ((cast == values) | (cast != cast)).all() else None
