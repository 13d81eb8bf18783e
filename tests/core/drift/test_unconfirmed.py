"""A window that seems to have broken the model is never called stable."""

import numpy as np
import pandas as pd
import pytest

from relief_core.drift import detect_drift


def days(count, bad, seed):
    """Ten rows a day. On the first `bad` days the target is far off."""
    random, day = np.random.default_rng(seed), np.arange(count).repeat(10)
    x = random.normal(size=len(day))
    y = x + 0.3 * random.normal(size=len(day)) + 4 * (day < bad)
    return pd.DataFrame({"day": day + 1_000 * seed, "x": x, "y": y})


@pytest.mark.parametrize("unlabelled", [0, 1])
def test_a_collapse_on_few_days_gets_no_verdict(unlabelled):
    window = days(20, bad=2, seed=1)
    window.loc[len(window) - unlabelled :, "y"] = np.nan
    report = detect_drift(days(100, bad=0, seed=0), window, "y", group="day")
    assert report.skill.window < 0
    assert report.verdict == "insufficient_data"
    assert "unconfirmed_drop" in [note.code for note in report.notes]


@pytest.mark.parametrize(("bad", "verdict"), [(0, "stable"), (12, "drift")])
def test_more_days_settle_it(bad, verdict):
    report = detect_drift(days(100, bad=0, seed=0), days(100, bad, seed=1), "y", group="day")
    assert report.verdict == verdict
