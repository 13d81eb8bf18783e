"""Tells whether the features that matter have changed between two sets of labelled rows.

Both sets go into one `pool`, where each row gives `evidence` for each feature from its
neighbours, whichever set they came from. The evidence does not depend on which set a row is in,
so it is computed once, and every `reassignment` of rows only adds it up anew. docs/drift.md has
the method in full.
"""

from relief_core.drift.alignment import concatenate, freeze, passed_over
from relief_core.drift.check import check_drift
from relief_core.drift.frames import detect_drift
from relief_core.drift.options import DriftOptions
from relief_core.drift.report import (
    DriftReport,
    FeatureChange,
    Finding,
    FindingKind,
    Shift,
    Verdict,
)

__all__ = [
    "DriftOptions",
    "DriftReport",
    "FeatureChange",
    "Finding",
    "FindingKind",
    "Shift",
    "Verdict",
    "check_drift",
    "concatenate",
    "detect_drift",
    "freeze",
    "passed_over",
]
