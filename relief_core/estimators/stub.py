"""The text of `__init__.pyi`, which shows tools the selectors that are built at run time."""

import inspect
import textwrap
from collections.abc import Iterator
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from relief_core.algorithms import ALGORITHMS, Algorithm
from relief_core.data.expectations import alternatives, is_model
from relief_core.estimators.parameters import (
    JOB_PARAMETERS,
    SHARED_OPTIONS,
    Parameter,
    own_parameters,
)
from relief_core.job.arguments import lists_columns

_HEAD = """\
# Written by scripts/stubs from the algorithms and the job's request. Do not edit.

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from pydantic import BaseModel

from relief_core.estimators.selectors import Selector
from relief_core.job.arguments import AlgorithmLike, ColumnsLike
from relief_core.selection.rules import Rule
"""


def stub() -> str:
    """Valid, but not yet formatted."""
    shared = [*SHARED_OPTIONS, *JOB_PARAMETERS]
    parts = [_HEAD, f"__all__ = {sorted(model.__name__ for model in ALGORITHMS.values())}"]
    parts += ["class _SharedArguments(TypedDict, total=False):"]
    parts += [f"    {_declaration(each)}" for each in shared]
    parts += _class("_Shared(Selector)", "The parameters of every selector.", shared)
    for model in ALGORITHMS.values():
        own = own_parameters(model)
        parts += _class(f"{model.__name__}(_Shared)", model.__doc__ or "", own)
        parts.append(_constructor(own))
    return "\n".join(parts) + "\n"


def _class(heading: str, summary: str, parameters: list[Parameter]) -> Iterator[str]:
    yield f"class {heading}:"
    yield _docstring(summary)
    for each in parameters:
        yield f"    {_declaration(each)}"
        yield _docstring(each.description)


def _constructor(own: list[Parameter]) -> str:
    positional, keywords = (
        [f"{_declaration(p)} = {p.default!r}" for p in own if p.keyword_only == keyword_only]
        for keyword_only in (False, True)
    )
    star = ["*"] if keywords else []
    arguments = ["self", *positional, *star, *keywords, "**shared: Unpack[_SharedArguments]"]
    return f"    def __init__({', '.join(arguments)}) -> None: ..."


def _declaration(parameter: Parameter) -> str:
    looser = ["Rule"] if parameter.name == "selection" else []
    types = dict.fromkeys([*looser, *_types(parameter.annotation), "None"])
    return f"{parameter.name}: {' | '.join(types)}"


def _docstring(text: str) -> str:
    quoted = f'"""{inspect.cleandoc(text)}"""'
    return textwrap.fill(quoted, 100, initial_indent="    ", subsequent_indent="    ")


def _types(annotation: Any) -> list[str]:
    """What a selector takes for a field of this type."""
    if lists_columns(annotation):
        return ["ColumnsLike"]
    return [_type(kind) for kind in alternatives(annotation) if kind is not NoneType]


def _type(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return f"Literal{list(arguments)}"
    if origin in (list, dict):
        inner = ", ".join(" | ".join(_types(argument)) for argument in arguments)
        return f"{'Iterable' if origin is list else 'Mapping'}[{inner}]"
    if is_model(kind):
        return "AlgorithmLike" if issubclass(kind, Algorithm) else "BaseModel | Mapping[str, Any]"
    return str(kind.__name__)
