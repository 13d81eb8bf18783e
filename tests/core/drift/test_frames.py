import pandas as pd
import pytest

from relief_core import MultiSURF, TuRF
from relief_core.drift import detect_drift
from relief_core.errors import InputError
from tests.core.scoring_cases import interaction

FRAME = pd.DataFrame(interaction())


def checked(**settings):
    return detect_drift(FRAME[:150], FRAME[150:], "y", **settings)


@pytest.mark.parametrize("algorithm", ["multisurf", MultiSURF()])
def test_an_algorithm_is_a_name_or_a_selector(algorithm):
    assert checked(algorithm=algorithm) == checked(algorithm={"name": "multisurf"}) != checked()


def test_a_tuple_serves_as_a_list():
    assert {feature.name for feature in checked(features=("a", "b")).features} == {"a", "b"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 2}, "^`alpha` is 2. Give a number that is at least 0.0001 and at most 0.5.$"),
        ({"alhpa": 0.1}, "^There is no option `alhpa`. Did you mean `alpha`"),
        ({"algorithm": "best"}, "^`algorithm` is 'best'. Give 'auto', "),
        ({"algorithm": TuRF(keep=0)}, "^`keep` is 0."),
        ({"algorithm": MultiSURF(exclude="a")}, "^Set `exclude` on detect_drift"),
    ],
)
def test_a_bad_option_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        checked(**settings)


def test_what_is_not_a_table_is_refused():
    with pytest.raises(InputError, match="`window` is of the type ndarray"):
        detect_drift(FRAME, FRAME.to_numpy(), "y")
