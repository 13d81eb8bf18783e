"""Messages and histograms give enough digits to be right."""

import numpy as np
import pandas as pd

from relief_core.drift import detect_drift


def test_years_stay_apart_and_a_stuck_value_is_exact():
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    baseline = pd.DataFrame({"x": x, "y": 2011 + np.digitize(x, [-0.5, 0.5])})
    report = detect_drift(baseline, baseline.assign(x=-x, y=2024), "y", task="regression")
    assert "stuck at 2,024" in report.findings[0].message
    assert report.histograms[0].bins == ["2,011", "2,012", "2,013", "2,024"]
