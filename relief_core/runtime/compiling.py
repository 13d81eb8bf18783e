"""How every kernel is compiled, decided once."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import getfile
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vectors, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}

_ENGINE = Path(__file__).parents[1] / "engine"


@cache
def _digest(source: Path) -> str:
    """Of a file and all that it imports from the engine."""
    text = source.read_text(encoding="utf-8")
    imported = re.findall(r"^from relief_core\.engine(?:\.| import )(\w+)", text, re.MULTILINE)
    digests = [_digest(_ENGINE / f"{name}.py") for name in imported]
    return hashlib.sha256("".join([text, *digests]).encode()).hexdigest()


class _EngineCache(FunctionCache):  # type: ignore[misc]
    """numba only notices a change to a kernel's own file, not to the helpers that it inlines.

    Its own key also holds what a closure refers to, and a helper looks new in every process.
    """

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple(), _digest(Path(getfile(self._py_func)))


def kernel(function: Function) -> Function:
    """A function that Python calls. It frees the GIL, and is cached on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles anew
        compiled._cache = _EngineCache(function)
    return cast(Function, compiled)


def helper(function: Function, inlined: bool = False) -> Function:
    """A function that kernels call. It cannot allocate, so counts no references in their loops."""
    options = {"forceinline": inlined, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**_OPTIONS, **options, no_cfunc_wrapper=True)(function))


def inline(function: Function) -> Function:
    """A `helper` that is always inlined."""
    return helper(function, inlined=True)
