"""What a model's fields accept, in plain words, for the errors that Python users see."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from relief_core.errors import InputError

AnyModel = TypeVar("AnyModel", bound=BaseModel)

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_LENGTHS = {"min_length": "at least", "max_length": "at most"}
_KINDS = {int: "a whole number", float: "a number", str: "a string", bool: "True or False"}


def validated(model: type[AnyModel], body: dict[str, Any]) -> AnyModel:
    """The model, or an `InputError` that says what was given and what to give."""
    try:
        return model.model_validate(body)
    except ValidationError as error:
        raise InputError(_complaint(model, body, error)) from None


def alternatives(annotation: Any) -> list[Any]:
    """The types of a union, or the one type, without their constraints."""
    return [kind for kind, _ in _constrained(annotation, ())]


def is_model(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel)


def bounds(constraints: Iterable[Any], words: dict[str, str] = _BOUNDS) -> str:
    """Such as "above 0 and at most 1"."""
    return " and ".join(
        f"{phrase} {getattr(constraint, bound):,}"
        for constraint in constraints
        for bound, phrase in words.items()
        if hasattr(constraint, bound)
    )


def _complaint(model: type[BaseModel], body: dict[str, Any], error: ValidationError) -> str:
    """A union reports a fault for each member. The one that reaches deepest is the real one."""
    faults = error.errors()
    for fault in faults:
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
    traced = (_trace(model, body, fault["loc"]) for fault in faults)
    path, owner, value = max(traced, key=lambda found: len(found[0]))
    # Python users set an algorithm's parameters on the selector itself.
    name = ".".join(path[1:] if path[0] == "algorithm" and path[1:] else path)
    if field := owner.model_fields.get(path[-1]):
        if isinstance(value, dict) and "name" in value and _names(field):
            value = value["name"]
        return f"`{name}` is {value!r:.80}. Give {_expected(field.annotation, field.metadata)}."
    nearest = get_close_matches(path[-1], owner.model_fields, n=1)
    known = ", ".join(f"`{option}`" for option in owner.model_fields)
    cure = f"Did you mean `{nearest[0]}`?" if nearest else f"Choose among {known}."
    return f"There is no option `{name}`. {cure}"


def _trace(
    model: type[BaseModel], body: Any, location: Iterable[int | str]
) -> tuple[list[str], type[BaseModel], Any]:
    """The keys that lead to a fault, the model that the last one belongs to, and its value."""
    path: list[str] = []
    owner, inner, value = model, [model], body
    for key in location:
        if not (inner and isinstance(value, dict)):
            break
        # Besides keys, a location holds the names of the members of unions.
        if key in value or key in inner[0].model_fields:
            owner, value = inner[0], value.get(key)
            path.append(str(key))
            field = owner.model_fields.get(path[-1])
            inner = _models_for(field, value) if field else []
    return path, owner, value


def _models_for(field: FieldInfo, value: Any) -> list[type[BaseModel]]:
    named = _names(field)
    if named and isinstance(value, dict):
        return [model for name, model in named.items() if name == value.get("name")]
    return [kind for kind in alternatives(field.annotation) if is_model(kind)]


def _names(field: FieldInfo) -> dict[str, type[BaseModel]]:
    """The models that a field tells apart by their `name`."""
    return {_name(kind): kind for kind in alternatives(field.annotation) if _name(kind)}


def _name(kind: Any) -> str:
    field = kind.model_fields.get("name") if is_model(kind) else None
    return "".join(get_args(field.annotation)) if field else ""


def _expected(annotation: Any, constraints: Iterable[Any] = ()) -> str:
    *others, last = (
        choice
        for kind, limits in _constrained(annotation, constraints)
        for choice in _choices(kind, limits)
    )
    return f"{', '.join(others)}{',' * (len(others) > 1)} or {last}" if others else last


def _choices(kind: Any, constraints: list[Any]) -> list[str]:
    if kind is NoneType:
        return []
    if get_origin(kind) is Literal:
        return [repr(choice) for choice in get_args(kind)]
    if get_origin(kind) in (list, dict):
        length, each = bounds(constraints, _LENGTHS), _expected(get_args(kind)[-1])
        return [f"a {get_origin(kind).__name__}{length and f' of {length}'}, each item {each}"]
    if is_model(kind):
        return [repr(_name(kind)) if _name(kind) else "a dict of options"]
    limits = bounds(constraints)
    return [_KINDS.get(kind, f"a {kind.__name__}") + (limits and f" that is {limits}")]


def _constrained(annotation: Any, constraints: Iterable[Any]) -> Iterator[tuple[Any, list[Any]]]:
    if get_origin(annotation) is Annotated:
        kind, *extras = get_args(annotation)
        added = [each for extra in extras for each in getattr(extra, "metadata", [extra])]
        yield from _constrained(kind, [*constraints, *added])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _constrained(member, constraints)
    else:
        yield annotation, list(constraints)
