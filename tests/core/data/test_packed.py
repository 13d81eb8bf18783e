import numpy as np
import pytest
from numpy.testing import assert_array_equal

from relief_core.data.packed import PackedMatrix, take_columns, take_rows

VALUES = np.array([[0, 0.1, np.nan, -128], [2, np.nan, 1, 0], [127, 3, 1, 5]])
PACKED = PackedMatrix.of(VALUES)


@pytest.mark.parametrize(
    "key",
    [
        *(np.s_[:], np.s_[1], np.s_[0, 1], np.s_[0, 2], np.s_[:, 3], np.s_[1:, 1:3], [2, 0]),
        *(np.s_[:, [3, 0]], np.s_[[2, 0], 1:], np.s_[[0, 1], [1, 2]], np.ix_([2, 0], [3, 2, 1])),
        np.s_[:, VALUES[0] >= 0],
    ],
    ids=str,
)
def test_indexes_like_the_array(key):
    assert_array_equal(PACKED[key], VALUES[key], strict=True)
    some = take_rows(take_rows(PACKED, np.array([2, 0, 1, 1])), np.array([3, 0, 1]))
    assert some.codes is PACKED.codes
    for matrix in (some, PackedMatrix.of(some)):
        assert_array_equal(matrix[key], VALUES[[1, 2, 0]][key], strict=True)


def test_a_part_stays_packed():
    part = take_columns(take_rows(PACKED, np.array([2, 0])), np.array([3, 2]))
    assert part.wide_positions.tolist() == [0]
    assert_array_equal(part, [[5, 1], [-128, np.nan]])
