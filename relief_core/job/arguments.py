"""Python's looser arguments, turned into a request as strict as one that came by HTTP."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from relief_core.data.expectations import alternatives, validated
from relief_core.errors import InputError
from relief_core.job.request import ScoreRequest, WeighRequest
from relief_core.runtime.run import all_cores

# One name or index, several, or a mask.
ColumnsLike: TypeAlias = ArrayLike | Iterable[str | int]

AnyRequest = TypeVar("AnyRequest", bound=BaseModel)


@runtime_checkable
class NamesAlgorithm(Protocol):
    """A selector, as the layers below the selectors see it."""

    def as_algorithm(self, role: str, owner: str) -> dict[str, Any]: ...


AlgorithmLike: TypeAlias = NamesAlgorithm | BaseModel | Mapping[str, Any] | str


def build_request(
    model: type[AnyRequest], arguments: Mapping[str, Any], names: Sequence[str], caller: str
) -> AnyRequest:
    """`names` are the table's columns. An argument that is None takes its default."""
    body = {name: value for name, value in arguments.items() if value is not None}
    if "algorithm" in body:
        body["algorithm"] = algorithm_settings(body["algorithm"], "algorithm", caller)
    body = plain(body)
    for name in sorted(body.keys() & _column_lists(model)):
        body[name] = _column_names(body[name], names, name)
    return validated(model, body)


def score_request(arguments: Mapping[str, Any], names: Sequence[str], caller: str) -> ScoreRequest:
    """Also takes `n_features_to_select`, and a rule's name as the `selection`."""
    body = dict(arguments)
    count = plain(body.pop("n_features_to_select", None))
    body["selection"] = selection = _selection(plain(body.get("selection")), count)
    if isinstance(selection, dict) and selection.get("rule") == "cross_validated":
        body["validation"] = body.get("validation") or True
    body.setdefault("significance", count is None or body.get("rank_by") == "z_score")
    return build_request(ScoreRequest, body, names, caller)


def uses_column(request: WeighRequest, name: str) -> bool:
    """Whether the job looks at the column: as a feature, or because some other field names it."""
    if not request.features and name not in request.exclude:
        return True
    fields = (value for field, value in request if field not in ("exclude", "categorical"))
    return any(name in value if isinstance(value, list) else name == value for value in fields)


def algorithm_settings(algorithm: Any, role: str, owner: str) -> Any:
    """An algorithm's HTTP object, from its name or a selector. It is the `role` of `owner`."""
    if isinstance(algorithm, type):
        raise InputError(f"`{role}` is a class. Give an instance: {algorithm.__name__}().")
    if isinstance(algorithm, NamesAlgorithm):
        return algorithm.as_algorithm(role, owner)
    settings = {"name": algorithm} if isinstance(algorithm, str) else plain(algorithm)
    if not (isinstance(settings, dict) and "name" in settings):
        raise InputError(
            f"`{role}` is {algorithm!r}. Give a selector, such as MultiSURF(), a name, such as "
            "'multisurf', or a dict with a `name`."
        )
    if settings.get("base") is not None:
        settings["base"] = algorithm_settings(settings["base"], "base", owner)
    return settings


def thread_count(n_jobs: Any) -> int:
    n_jobs = plain(n_jobs)
    if n_jobs is None:
        return all_cores()
    if type(n_jobs) is not int or n_jobs == 0:
        raise InputError(f"`n_jobs` is {n_jobs!r}. Give a number of threads, or -1 for all cores.")
    return n_jobs if n_jobs > 0 else max(1, all_cores() + 1 + n_jobs)


@cache
def _column_lists(model: type[BaseModel]) -> frozenset[str]:
    fields = model.model_fields.items()
    return frozenset(name for name, field in fields if lists_columns(field.annotation))


def lists_columns(annotation: Any) -> bool:
    return list[str] in alternatives(annotation)


def plain(value: Any) -> Any:
    """`value` as JSON would carry it."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(item) for item in value]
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
    columns = columns if isinstance(columns, list) else [columns]
    if len(columns) == len(names) and all(type(column) is bool for column in columns):
        columns = np.flatnonzero(columns).tolist()
    for column in columns:
        if type(column) is int and not -len(names) <= column < len(names):
            raise InputError(f"`{role}` holds the index {column}, but X has {len(names)} columns.")
    return [names[column] if type(column) is int else column for column in columns]
