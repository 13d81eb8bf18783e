"""A quick subset of benchmarks/calibration.py."""

import numpy as np
import pytest

from benchmarks.calibration import measure, measure_decoy, measure_public
from benchmarks.calibration_cases import CASES
from benchmarks.calibration_public import DECOYS, PUBLIC_SETS
from relief_core.runtime.run import Run

DRAWS = 30


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in CASES if not case.slow], ids=lambda c: c.name)
def test_false_discoveries_are_rare_and_real_features_are_kept(case):
    false, kept, paired = measure(case, DRAWS, Run(threads=1))
    # Pure noise scores 0 or 1 a draw, so this few draws can miss the rate by a standard error.
    leeway = 0 if case.fewest_kept else np.sqrt(case.most_false * (1 - case.most_false) / DRAWS)
    assert false <= case.most_false + leeway
    assert kept >= case.fewest_kept
    assert paired >= 0.9 if case.has_pairs else paired <= 0.1


@pytest.mark.parametrize("known", PUBLIC_SETS, ids=lambda known: known.file)
def test_public_data_sets_give_their_known_features(known, shared_data):
    false, kept = measure_public(known, shared_data(known.file), Run(threads=1))
    assert kept == len(known.real)
    assert false <= known.most_false


@pytest.mark.parametrize("decoy", DECOYS, ids=lambda decoy: decoy.name)
def test_dependent_noise_is_seldom_selected_in_public_data(decoy, shared_data):
    assert measure_decoy(decoy, shared_data(decoy.file), 20, Run(threads=1)) <= 0.1
