"""A quick subset of benchmarks/calibration.py."""

import numpy as np
import pytest

from benchmarks.calibration import PUBLIC_SETS, measure, measure_public
from benchmarks.calibration_cases import CASES
from relief_core.runtime.run import Run

DRAWS = 30


@pytest.mark.parametrize("case", [case for case in CASES if not case.slow], ids=lambda c: c.name)
def test_false_discoveries_are_rare_and_real_features_are_kept(case):
    false, kept = measure(case, DRAWS, Run(threads=1))
    # Pure noise scores 0 or 1 a draw, so this few draws can miss the rate by a standard error.
    leeway = 0 if case.fewest_kept else np.sqrt(case.most_false * (1 - case.most_false) / DRAWS)
    assert false <= case.most_false + leeway
    assert kept >= case.fewest_kept


@pytest.mark.parametrize("known", PUBLIC_SETS, ids=lambda known: known.file)
def test_public_data_sets_give_their_known_features(known, shared_data):
    false, kept = measure_public(known, shared_data(known.file), Run(threads=1))
    assert kept == len(known.real)
    assert false <= known.most_false
