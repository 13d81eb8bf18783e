"""A selector's parameters: drawn from the request models, and turned back into a request."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from relief_core.algorithms import Algorithm
from relief_core.engine.options import Options
from relief_core.errors import InputError
from relief_core.job.request import ScoreRequest
from relief_core.runtime.run import all_cores

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_COLUMN_LISTS = ("features", "exclude", "categorical")


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    description: str

    @classmethod
    def of(cls, name: str, field: FieldInfo) -> "Parameter":
        """scikit-learn wants immutable defaults, so None stands for a list or a model."""
        default = None if isinstance(field.default, list | BaseModel) else field.default
        bounds = [
            f"{words} {getattr(constraint, bound)}"
            for constraint in field.metadata
            for bound, words in _BOUNDS.items()
            if hasattr(constraint, bound)
        ]
        limits = f" Must be {' and '.join(bounds)}." if bounds else ""
        return cls(name, default, f"{field.description}{limits}")

    def document(self) -> str:
        text = textwrap.fill(self.description, 88, initial_indent="    ", subsequent_indent="    ")
        return f"{self.name} : default={self.default!r}\n{text}"


JOB_PARAMETERS = [
    Parameter(
        "n_features_to_select",
        None,
        "Keep this many of the best features, or this share of them if it is a float.",
    ),
    *(
        Parameter.of(name, field)
        for name, field in ScoreRequest.model_fields.items()
        if name not in ("target", "group", "algorithm", "significance")
    ),
    Parameter(
        "significance",
        None,
        "Test each feature against noise. By default, unless `n_features_to_select` is set.",
    ),
    Parameter("n_jobs", None, "The number of threads. By default all cores; -2 is all but one."),
]


def algorithm_parameters(model: type[Algorithm]) -> list[Parameter]:
    """The algorithm's own, and then the options that all share."""
    fields = sorted(model.model_fields.items(), key=lambda item: item[0] in Options.model_fields)
    return [Parameter.of(name, field) for name, field in fields if name != "name"]


def changed(selector: object, parameters: Iterable[Parameter]) -> dict[str, Any]:
    """The parameters that were set, as JSON would carry them. None means the default."""
    return {
        parameter.name: _plain(value)
        for parameter in parameters
        if (value := getattr(selector, parameter.name)) is not parameter.default
        and value is not None
    }


def build_request(settings: dict[str, Any], names: Sequence[str]) -> ScoreRequest:
    """`settings` holds request fields, in the looser forms that suit Python."""
    body = {name: value for name, value in settings.items() if name in ScoreRequest.model_fields}
    for role in body.keys() & _COLUMN_LISTS:
        body[role] = _column_names(body[role], names, role)
    selection = _selection(body.get("selection"), settings.get("n_features_to_select"))
    if isinstance(selection, dict) and selection.get("rule") == "cross_validated":
        body["validation"] = body.get("validation") or True
    body["selection"] = selection
    body.setdefault("significance", "n_features_to_select" not in settings)
    try:
        return ScoreRequest.model_validate(body)
    except ValidationError as error:
        raise InputError(" ".join(map(_explain, error.errors()))) from None


def thread_count(n_jobs: Any) -> int:
    if n_jobs is None:
        return all_cores()
    if type(n_jobs) is not int or n_jobs == 0:
        raise InputError(f"`n_jobs` is {n_jobs!r}. Give a number of threads, or -1 for all cores.")
    return n_jobs if n_jobs > 0 else max(1, all_cores() + 1 + n_jobs)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(item) for item in value]
    return value


def _selection(selection: Any, count: Any) -> Any:
    selection = {"rule": selection} if isinstance(selection, str) else selection or {}
    if count is None or not isinstance(selection, dict):
        return selection
    if selection.get("rule") or selection.get("value"):
        raise InputError("Give `n_features_to_select` or a rule in `selection`, not both.")
    if not ((type(count) is int and count >= 1) or (type(count) is float and 0 < count <= 1)):
        raise InputError(
            f"`n_features_to_select` is {count!r}. Give a whole number of 1 or more, "
            "or a share above 0 and at most 1.0."
        )
    return selection | {"rule": "top_k" if type(count) is int else "top_fraction", "value": count}


def _column_names(columns: Any, names: Sequence[str], role: str) -> list[Any]:
    """From one name or index, a list of them, or a mask."""
    columns = columns if isinstance(columns, list) else [columns]
    if len(columns) == len(names) and all(type(column) is bool for column in columns):
        columns = np.flatnonzero(columns).tolist()
    for column in columns:
        if type(column) is int and not -len(names) <= column < len(names):
            raise InputError(f"`{role}` holds the index {column}, but X has {len(names)} columns.")
    return [names[column] if type(column) is int else column for column in columns]


def _explain(error: Any) -> str:
    # An algorithm's location starts with "algorithm" and its name, which Python users never type.
    path = error["loc"][2:] if error["loc"][:1] == ("algorithm",) else error["loc"]
    message = str(error["msg"]).removeprefix("Value error, ").rstrip(".")
    return f"`{'.'.join(map(str, path))}`: {message}." if path else f"{message}."
