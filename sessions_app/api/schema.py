"""OpenAPI from the structs that do the validating."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter, extend_schema

from events_app.types.agent_events import AgentEvent
from events_app.types.refusals import ErrorBody

View = TypeVar("View", bound=Callable[..., Any])

_REF = "#/components/schemas/{name}"
_PLACEHOLDER = "x-struct"

_types: list[Any] = [AgentEvent]


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "sessions_app.api.authentication.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def documented(
    name: str,
    result: Any = None,
    *,
    body: Any = None,
    body_type: str = "application/json",
    query: type[msgspec.Struct] | None = None,
    status: int = 200,
    media_type: str | None = None,
) -> Callable[[View], View]:
    """Describes a view's method. With `media_type`, it answers with raw bytes of that type."""
    success: Any = (status, media_type) if media_type else status
    content = {"type": "string", "format": "binary"} if media_type else result and _placeholder(result)
    return extend_schema(
        operation_id=name,
        request=body and {body_type: _placeholder(body)},
        parameters=_parameters(query) if query else None,
        responses={success: content, "default": _placeholder(ErrorBody)},
    )


def add_structs(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A postprocessing hook. All types become schemas at once, so that their names do not collide."""
    schemas, components = msgspec.json.schema_components(_types, ref_template=_REF)
    components["Publish"]["properties"]["events"]["items"] = schemas[0]
    result["components"].setdefault("schemas", {}).update(components)

    def resolved(node: Any) -> Any:
        match node:
            case dict() if _PLACEHOLDER in node:
                return schemas[node[_PLACEHOLDER]]
            case dict():
                return {key: resolved(value) for key, value in node.items()}
            case list():
                return [resolved(item) for item in node]
        return node

    return {**result, "paths": resolved(result["paths"])}


def _placeholder(kind: Any) -> dict[str, int]:
    if kind not in _types:
        _types.append(kind)
    return {_PLACEHOLDER: _types.index(kind)}


def _parameters(query: type[msgspec.Struct]) -> list[OpenApiParameter]:
    schema = msgspec.json.schema(query)["$defs"][query.__name__]
    return [
        OpenApiParameter(name, _without_null(field), required=name in schema["required"])
        for name, field in schema["properties"].items()
    ]


def _without_null(field: dict[str, Any]) -> dict[str, Any]:
    options: list[dict[str, Any]] = field.get("anyOf", [field])
    return next(option for option in options if option.get("type") != "null")
