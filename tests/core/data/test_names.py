import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from relief_core.data.names import NumberedNames, sorted_by_name, take_names


@given(st.lists(st.integers(0, 120) | st.integers(0, 2**31), min_size=1, unique=True))
def test_numbered_names_behave_as_their_text(numbers):
    lazy, text = NumberedNames(np.array(numbers)), [f"x{number}" for number in numbers]
    backwards = np.arange(len(numbers))[::-1]
    assert list(take_names(lazy, backwards)) == text[::-1]
    assert list(take_names(lazy, sorted_by_name(lazy, backwards))) == sorted(text)
