"""Tells whether a window of rows differs from a baseline in a way that would hurt a model.

A `Reference` learns from the baseline once. `check.py` then runs a `battery` of tests on each
window: `shifted` columns, the skill of a `stand_in` model or of the user's own, and each feature's
relevance, from the `evidence` of pooled rows under random `reassignment`. docs/drift.md has the
method in full.
"""

from relief_core.drift.alignment import concatenate, freeze, passed_over
from relief_core.drift.check import Checked, check_drift, check_window
from relief_core.drift.frames import detect_drift
from relief_core.drift.options import DriftOptions
from relief_core.drift.reference import Reference, check_roles, without_roles
from relief_core.drift.report import (
    DriftReport,
    FeatureChange,
    Finding,
    FindingKind,
    Histogram,
    Measurements,
    Shift,
    Skill,
    Span,
    Verdict,
)

__all__ = [
    "Checked",
    "DriftOptions",
    "DriftReport",
    "FeatureChange",
    "Finding",
    "FindingKind",
    "Histogram",
    "Measurements",
    "Reference",
    "Shift",
    "Skill",
    "Span",
    "Verdict",
    "check_drift",
    "check_roles",
    "check_window",
    "concatenate",
    "detect_drift",
    "freeze",
    "passed_over",
    "without_roles",
]
