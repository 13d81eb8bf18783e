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
        for schema in schemas.values():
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
    """Adds the required fields that an example lacks.

    FastAPI strips nulls from examples. And a page or an algorithm needs no example of its own,
    because one follows from its fields.
    """
    absent = [name for name in schema.get("required", ()) if name not in example]
    return example | {name: _example(schema["properties"][name], schemas) for name in absent}


def _example(field: Schema, schemas: dict[str, Schema]) -> Any:
    match field:
        case {"examples": [value, *_]} | {"const": value} | {"enum": [value, *_]}:
            return value
        case {"$ref": reference}:
            schema = schemas[reference.rpartition("/")[2]]
            return _completed(schema.get("examples", [{}])[0], schema, schemas)
        case {"items": item}:
            return [_example(item, schemas)]
    return None
