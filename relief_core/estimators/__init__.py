"""The scikit-learn selectors. Editors and type checkers read them from `__init__.pyi`."""

from relief_core.estimators.selectors import SELECTORS

globals().update(SELECTORS)
__all__ = list(SELECTORS)
