"""Each test's share of `alpha`. They sum to 1."""

# `gained`, `lost` and `missing_rate` together.
REASSIGNMENT = 0.5
REVERSED = 0.1
CONSTANT = 0.05
SHIFTED = 0.1
# This also covers the `target_changed` that explains a loss of skill.
DEGRADED = 0.2
TARGET_CHANGED = 0.05
