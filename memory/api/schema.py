"""Puts reply shapes, which are TypedDicts, into the OpenAPI document.

Each presenter is held to its shape, by mypy or by `fill`, so the document matches the replies.
"""

import re
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import TextChoices
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from pydantic import TypeAdapter, WithJsonSchema

from permissions.models import Principal, Scope

REFERENCE = "#/components/schemas/{model}"
SUBJECT = OpenApiParameter("subject", str, description="The end user whom the call is about.")
SESSION = OpenApiParameter(
    "Teamlore-Session",
    str,
    OpenApiParameter.HEADER,
    description="Names the running conversation, for notices. Percent-encoded.",
)

Shape = TypeVar("Shape")
NAMED = (UUID, Scope, Principal)

_shapes: list[Any] = []


class RouteSchema(AutoSchema):
    def get_operation_id(self) -> str:
        words = re.findall("[A-Z][a-z]*", type(self.view).__name__)
        return "_".join([self.method, *words]).lower()

    def get_override_parameters(self) -> list[Any]:
        # Every id and name in a path is an opaque string.
        opaque = {"type": "string", "minLength": 1}
        in_path = [
            OpenApiParameter(name, opaque, "path") for name in re.findall(r"{(\w+)}", self.path)
        ]
        if not getattr(self.view, "serves_subjects", False):
            return in_path
        return [*in_path, SUBJECT] if self.method == "GET" else [*in_path, SUBJECT, SESSION]


def fill(shape: type[Shape], record: object, /, **given: Any) -> Shape:
    """A reply in which each required field that is not given is the record's attribute.

    An id becomes text, a scope or a member its label, and blank text null where the shape allows.
    """
    reply = {}
    for name, annotation in shape.__annotations__.items():
        if name in given:
            reply[name] = given[name]
        elif name in shape.__required_keys__:  # type: ignore[attr-defined]
            value = getattr(record, name)
            if isinstance(value, NAMED):
                value = str(value)
            reply[name] = None if value == "" and annotation == str | None else value
    return shape(**reply)


def one_of(choices: type[TextChoices]) -> WithJsonSchema:
    """Annotates a field that holds one of a model's choices."""
    return WithJsonSchema({"type": "string", "enum": choices.values})


def reply_schema(shape: Any) -> dict[str, Any]:
    """A placeholder that `add_reply_shapes` fills in, so that startup builds no schemas."""
    _shapes.append(shape)
    return {"x-shape": len(_shapes) - 1}


def add_reply_shapes(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    schemas, definitions = TypeAdapter.json_schemas(
        [(number, "serialization", TypeAdapter(shape)) for number, shape in enumerate(_shapes)],
        ref_template=REFERENCE,
    )

    def resolve(node: Any) -> Any:
        if isinstance(node, dict):
            if "x-shape" in node:
                return schemas[node["x-shape"], "serialization"]
            return {key: resolve(item) for key, item in node.items()}
        return [resolve(item) for item in node] if isinstance(node, list) else node

    document = resolve(result)
    document["components"].setdefault("schemas", {}).update(definitions["$defs"])
    return document
