"""A tool's JSON Schema, made from the serializer that checks its arguments.

It keeps to what Gemini's function calling takes: every schema has one `type`, every object has
`properties`, and there is no `anyOf` or `additionalProperties`.
"""

from collections.abc import Collection
from typing import Any

from rest_framework import serializers

PLAIN_TYPES: list[tuple[type, dict[str, str]]] = [
    (serializers.BooleanField, {"type": "boolean"}),
    (serializers.IntegerField, {"type": "integer"}),
    (serializers.FloatField, {"type": "number"}),
    (serializers.DateTimeField, {"type": "string", "description": "ISO 8601."}),
    (serializers.CharField, {"type": "string"}),
]


def tool_schema(
    arguments: serializers.Serializer, unlisted: Collection[str] = ()
) -> dict[str, Any]:
    """Unlisted arguments, and objects with free keys, are left out. They are still accepted."""
    fields = {
        name: field
        for name, field in arguments.fields.items()
        if name not in unlisted and not isinstance(field, serializers.DictField)
    }
    schema = {"type": "object", "properties": {name: _schema(fields[name]) for name in fields}}
    required = [name for name, field in fields.items() if field.required]
    return schema | {"required": required} if required else schema


def _schema(field: Any) -> dict[str, Any]:
    """A field of no standard type can bring its own, as `json_schema`."""
    schema = dict(getattr(field, "json_schema", None) or _type_of(field))
    for bound, name in (("min_value", "minimum"), ("max_value", "maximum")):
        if getattr(field, bound, None) is not None:
            schema[name] = getattr(field, bound)
    if field.help_text:
        schema.setdefault("description", str(field.help_text))
    return schema


def _type_of(field: Any) -> dict[str, Any]:
    if isinstance(field, serializers.Serializer):
        return tool_schema(field)
    if isinstance(field, serializers.ListField | serializers.ListSerializer):
        return {"type": "array", "items": _schema(field.child)}
    if isinstance(field, serializers.ChoiceField):
        return {"type": "string", "enum": list(field.choices)}
    [schema] = (schema for kind, schema in PLAIN_TYPES if isinstance(field, kind))
    return schema
