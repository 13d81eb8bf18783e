"""Evidently's or NannyML's verdicts, with their defaults, on the windows that `drift.py` saved.

It runs in the peer's own environment, so imports nothing from this project.
"""

import json
import os
import sys
import warnings
from pathlib import Path

import pandas as pd

# NannyML sets its thresholds from the baseline's chunks, and warns with fewer than this.
FEWEST_CHUNKS = 6


def evidently(baseline: pd.DataFrame, window: pd.DataFrame) -> dict[str, bool]:
    """The data drift preset: its verdict on the table, and whether any column's test fails."""
    from evidently import Report
    from evidently.presets import DataDriftPreset

    tests = Report([DataDriftPreset()], include_tests=True).run(window, baseline).dict()["tests"]
    table, *columns = (test["status"] == "FAIL" for test in tests)
    return {"Evidently, table": table, "Evidently, any column": any(columns)}


def nannyml(baseline: pd.DataFrame, window: pd.DataFrame) -> dict[str, bool]:
    """The univariate and the reconstruction detector. Most of the window's chunks must alert."""
    import nannyml as nml

    names, size = list(baseline), min(len(window), len(baseline) // FEWEST_CHUNKS)
    calculators = {
        "NannyML, any column": nml.UnivariateDriftCalculator(names, chunk_size=size),
        "NannyML, multivariate": nml.DataReconstructionDriftCalculator(names, chunk_size=size),
    }
    verdicts = {}
    for name, calculator in calculators.items():
        chunks = calculator.fit(baseline).calculate(window).filter(period="analysis").to_df()
        alerts = chunks[[column for column in chunks if column[-1] == "alert"]].fillna(False)
        verdicts[name] = bool((alerts.astype(float).mean() > 0.5).any())
    return verdicts


def comparable(baseline: pd.DataFrame, window: pd.DataFrame) -> list[pd.DataFrame]:
    """As a careful user would give them: in time order, without identifiers or timestamps."""
    times = list(baseline.select_dtypes("datetime"))
    identifiers = {"ID", "customerID", "instant", *times}
    names = [name for name in baseline if name in window and name not in identifiers]
    labels = [name for name in names if baseline[name].dtype.kind not in "fiu"]
    return [
        rows.sort_values(times, kind="stable")[names]
        .astype(dict.fromkeys(labels, str))
        .astype(dict.fromkeys(labels, object))
        .reset_index(drop=True)
        for rows in (baseline, window)
    ]


def main(peer: str, folder: str, n_cases: str, n_checks: str) -> None:
    warnings.simplefilter("ignore")
    os.environ.update(NML_DISABLE_USAGE_LOGGING="1", DO_NOT_TRACK="1")
    judge = {"evidently": evidently, "nannyml": nannyml}[peer]
    alarms: dict[str, list[int]] = {}
    for case in range(int(n_cases)):
        for seed in range(int(n_checks)):
            files = (
                Path(folder, f"{case}-{seed}-{side}.parquet") for side in ("baseline", "window")
            )
            for name, alarm in judge(*comparable(*map(pd.read_parquet, files))).items():
                alarms.setdefault(name, [0] * int(n_cases))[case] += alarm
    print(json.dumps(alarms))


if __name__ == "__main__":
    main(*sys.argv[1:])
