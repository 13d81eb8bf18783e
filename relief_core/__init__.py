"""Relief-family feature weighting.

`from relief_core import ReliefF` gives a scikit-learn selector, and there is one for every
algorithm. `read_table` reads a file for them. Each is loaded on first use, so that the service
need not load scikit-learn, nor a selector the parsers.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relief_core.estimators import *  # noqa: F403
    from relief_core.reading.read import read_table as read_table
else:

    def __getattr__(name: str) -> object:
        if name == "read_table":
            return import_module("relief_core.reading.read").read_table
        # Python also asks here for submodules, before it imports them.
        if name[:1].isupper() or name == "__all__":
            estimators = import_module("relief_core.estimators")
            if name in ("__all__", *estimators.__all__):
                return getattr(estimators, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), "read_table", *__getattr__("__all__")]
