"""How far a window is from the baseline in one respect, found or not. Alerts end on these."""

from typing import NamedTuple


class Deviation(NamedTuple):
    """0 is the baseline. Each kind of finding has a scale of its own."""

    size: float
    error: float = 0.0
