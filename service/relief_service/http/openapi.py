"""Finishes FastAPI's OpenAPI document, so that client generators and readers can use all of it."""

from functools import cache
from typing import Any, TypeAlias

from fastapi import FastAPI
from pydantic import BaseModel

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
            _drop_object_defaults(schema)
            examples = schema.get("examples", [{}])
            schema["examples"] = [_completed(one, schema, schemas) for one in examples]
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _drop_object_defaults(schema: Schema) -> None:
    """openapi-python-client skips every model, and so every route, that has one."""
    for field in schema.get("properties", {}).values():
        if isinstance(field.get("default"), dict):
            del field["default"]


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
