"""Puts reply shapes, which are TypedDicts, into the OpenAPI document.

mypy holds each presenter to its shape, so the document cannot drift from the replies.
"""

import re
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from pydantic import TypeAdapter

REFERENCE = "#/components/schemas/{model}"
SUBJECT = OpenApiParameter("subject", str, description="The end user whom the call is about.")

_shapes: list[Any] = []


class RouteSchema(AutoSchema):
    def get_operation_id(self) -> str:
        words = re.findall("[A-Z][a-z]*", type(self.view).__name__)
        return "_".join([self.method, *words]).lower()

    def get_override_parameters(self) -> list[Any]:
        # Every id and name in a path is an opaque string.
        opaque = {"type": "string", "minLength": 1}
        in_path = [
            OpenApiParameter(name, opaque, "path") for name in re.findall("{(.+?)}", self.path)
        ]
        return [*in_path, SUBJECT] if getattr(self.view, "serves_subjects", False) else in_path


def reply_schema(shape: Any) -> dict[str, Any]:
    """A placeholder that `add_reply_shapes` fills in, so that startup builds no schemas."""
    _shapes.append(shape)
    return {"x-shape": len(_shapes) - 1}


def add_reply_shapes(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    schemas, definitions = TypeAdapter.json_schemas(
        [(number, "serialization", TypeAdapter(shape)) for number, shape in enumerate(_shapes)],
        ref_template=REFERENCE,
    )

    def fill(node: Any) -> Any:
        if isinstance(node, dict):
            if "x-shape" in node:
                return schemas[node["x-shape"], "serialization"]
            return {key: fill(item) for key, item in node.items()}
        return [fill(item) for item in node] if isinstance(node, list) else node

    document = fill(result)
    document["components"].setdefault("schemas", {}).update(definitions["$defs"])
    return document
