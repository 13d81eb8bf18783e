"""Relief-family feature weighting.

`from relief_core import ReliefF` gives a scikit-learn selector, and there is one for every
algorithm. They are loaded on first use, so that the service need not load scikit-learn.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    # Python also asks here for submodules, before it imports them.
    if name[:1].isupper() or name == "__all__":
        from relief_core.estimators.selectors import SELECTORS

        if name == "__all__":
            return list(SELECTORS)
        if name in SELECTORS:
            return SELECTORS[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__getattr__("__all__")]
