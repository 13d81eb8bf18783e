"""Tells whether the features that matter have changed between two sets of labelled rows."""

from relief_core.drift.alignment import concatenate, freeze
from relief_core.drift.check import check_drift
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
    "freeze",
]
