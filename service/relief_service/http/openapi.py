"""Finishes FastAPI's OpenAPI document, so that client generators and readers can use all of it."""

from functools import cache
from typing import Any, TypeAlias

from fastapi import FastAPI
from pydantic import BaseModel

from relief_service.http.guidance import add_guidance

Schema: TypeAlias = dict[str, Any]


def publish(app: FastAPI, *extra: type[BaseModel]) -> None:
    """`extra` are models that routes refer to by name only, which FastAPI does not find."""
    generate = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        document = generate()
        schemas = document["components"]["schemas"]
        schemas |= {model.__name__: model.model_json_schema() for model in extra}
        # Those with an example go first, since they lend its parts to the others.
        for schema in sorted(schemas.values(), key=lambda schema: "examples" not in schema):
            for field in schema.get("properties", {}).values():
                _simplify(field)
            examples = schema.get("examples", [{}])
            schema["examples"] = [_completed(one, schema, schemas) for one in examples]
        add_guidance(document)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _simplify(field: Schema) -> None:
    """Rewrites what is valid, but past a client generator."""
    choices = []
    for choice in field.get("anyOf", ()):
        # Literal["auto", False] has no one type.
        if "enum" in choice and "type" not in choice:
            words = [value for value in choice["enum"] if isinstance(value, str)]
            choices += [{"type": "string", "enum": words}, {"type": "boolean"}]
        else:
            choices.append(choice)
    if choices:
        field["anyOf"] = choices
    # openapi-python-client skips a model with an object as a default, and Go cannot compile the
    # default of a field that has several types.
    types = [choice for choice in choices if choice != {"type": "null"}]
    if isinstance(field.get("default"), dict) or len(types) > 1:
        field.pop("default", None)


def _completed(example: Any, schema: Schema, schemas: dict[str, Schema]) -> Any:
    """Adds the required fields that an example lacks, and lends its parts to models that have none.

    FastAPI strips nulls from examples. And a page or an algorithm needs no example of its own,
    because one follows from its fields.
    """
    match example, schema:
        case _, {"$ref": reference}:
            named = _named(reference, schemas)
            named.setdefault("examples", [example])
            return _completed(example, named, schemas)
        case _, {"anyOf": [inner, {"type": "null"}]}:
            return _completed(example, inner, schemas)
        case list(), {"items": item}:
            return [_completed(one, item, schemas) for one in example]
        case dict(), {"properties": fields}:
            required = {
                name: _example(fields[name], schemas) for name in schema.get("required", ())
            }
            return {
                name: _completed(value, fields.get(name, {}), schemas)
                for name, value in (required | example).items()
            }
    return example


def _example(field: Schema, schemas: dict[str, Schema]) -> Any:
    match field:
        case {"examples": [value, *_]} | {"const": value} | {"enum": [value, *_]}:
            return value
        case {"$ref": reference}:
            return _named(reference, schemas).get("examples", [{}])[0]
        case {"items": item}:
            return [_example(item, schemas)]
    return None


def _named(reference: str, schemas: dict[str, Schema]) -> Schema:
    return schemas[reference.rpartition("/")[2]]
