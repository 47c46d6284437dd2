"""The OpenAPI description of the API, made from the routes and the types of their methods."""

import re
from collections.abc import Mapping
from inspect import getdoc
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from singable.gateway.http.handlers import (
    JSON,
    JSON_LINES,
    REQUEST_ID,
    REVIEWER,
    STATUSES,
    Refusal,
    Route,
)
from singable.gateway.http.identify import Answer, FileOptions, Progress, Typed
from singable.gateway.keys import Scope

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/{model}"
_REVIEWER = {
    "name": REVIEWER,
    "in": "header",
    "description": "Your name, percent-encoded, if no key or certificate gives one.",
    "schema": {"type": "string"},
}


class _Untitled(GenerateJsonSchema):
    """Leaves out the titles that only repeat a field's name."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def describe(base: str, routes: Mapping[str, Route]) -> Json:
    """The OpenAPI 3.1 document for these routes, each of which is keyed by its verb and path."""
    types: dict[Any, JsonSchemaMode] = {Typed: "validation"}
    types |= dict.fromkeys((Answer, Progress, Refusal), "serialization")
    for address, route in routes.items():
        if route.takes and not address.startswith("GET"):
            types[route.takes] = "validation"
        if route.lane and not route.media_types:
            types[route.returns] = "serialization"
    found, shared = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind, mode in types.items()],
        ref_template=_SCHEMAS,
        schema_generator=_Untitled,
    )
    schemas = {kind: schema for (kind, _), schema in found.items()}

    paths: dict[str, Json] = {}
    for address, route in routes.items():
        verb, path = address.split()
        paths.setdefault(path, {})[verb.lower()] = _operation(verb, path, route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Singable", "version": "1"},
        "servers": [{"url": base}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "responses": {"Refusal": _refusal(schemas[Refusal])},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(verb: str, path: str, route: Route, schemas: Mapping[Any, Json]) -> Json:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", path)
    ]
    if verb != "GET" and route.any_of == (Scope.REVIEW,):
        parameters.append(_REVIEWER)
    body: Json = {}
    if not route.lane:  # Identify, which also takes a file and can stream its reply.
        parameters += _in_url(FileOptions)
        body = {JSON: {"schema": schemas[Typed]}, "application/octet-stream": {}}
        line = {"oneOf": [schemas[kind] for kind in (Progress, Answer, Refusal)]}
        reply = {JSON: {"schema": schemas[Answer]}, JSON_LINES: {"schema": line}}
    else:
        if route.takes and verb == "GET":
            parameters += _in_url(route.takes)
        elif route.takes:
            body = {JSON: {"schema": schemas[route.takes]}}
        reply = {kind: {} for kind in route.media_types} or {
            JSON: {"schema": schemas[route.returns]}
        }
    summary, _, more = (getdoc(route.method) or "").partition("\n\n")
    scopes = " or ".join(f"`{scope}`" for scope in route.any_of)
    operation = {
        "operationId": route.name,
        "summary": summary,
        "description": f"{more} A key needs the scope {scopes}.".strip(),
        "security": [*({"key": [scope]} for scope in route.any_of), {}],
        "parameters": parameters,
        "responses": {
            "200": {"description": "Success", "content": reply},
            "default": {"$ref": "#/components/responses/Refusal"},
        },
    }
    return operation | ({"requestBody": {"content": body}} if body else {})


def _in_url(model: Any) -> list[Json]:
    """A model's fields as the parameters of a URL, in which an object is written as JSON."""
    schema, parameters = TypeAdapter(model).json_schema(schema_generator=_Untitled), []
    for name, value in schema["properties"].items():
        parameter = {"name": name, "in": "query", "required": name in schema.get("required", ())}
        if "description" in value:
            parameter["description"] = value.pop("description")
        if value.get("type") == "object":
            parameters.append(parameter | {"content": {JSON: {"schema": value}}})
        else:
            parameters.append(parameter | {"schema": value})
    return parameters


def _refusal(schema: Json) -> Json:
    codes: dict[int, set[str]] = {}
    for error, status in STATUSES.items():
        codes.setdefault(status.value, set()).add(f"`{error.code}`")
    listed = (f"- {status}: {', '.join(sorted(codes[status]))}" for status in sorted(codes))
    return {
        "description": "\n".join(("An error. The status is 400, but for these codes:\n", *listed)),
        "headers": {REQUEST_ID: {"schema": {"type": "string"}}},
        "content": {JSON: {"schema": schema}},
    }
