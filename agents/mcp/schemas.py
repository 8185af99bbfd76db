"""A tool's JSON Schema, made from the serializer that checks its arguments."""

from typing import Any

from rest_framework import serializers

PLAIN_TYPES: list[tuple[type, dict[str, str]]] = [
    (serializers.BooleanField, {"type": "boolean"}),
    (serializers.IntegerField, {"type": "integer"}),
    (serializers.FloatField, {"type": "number"}),
    (serializers.DateTimeField, {"type": "string", "description": "An ISO 8601 time."}),
    (serializers.CharField, {"type": "string"}),
    (serializers.DictField, {"type": "object"}),
]


def json_schema(field: Any) -> dict[str, Any]:
    """A field of no standard type can bring its own, as `json_schema`."""
    schema = dict(getattr(field, "json_schema", None) or _type_of(field))
    for bound, name in (("min_value", "minimum"), ("max_value", "maximum")):
        if getattr(field, bound, None) is not None:
            schema[name] = getattr(field, bound)
    if field.help_text:
        schema["description"] = str(field.help_text)
    return schema


def _type_of(field: Any) -> dict[str, Any]:
    if isinstance(field, serializers.Serializer):
        return {
            "type": "object",
            "properties": {name: json_schema(child) for name, child in field.fields.items()},
            "required": [name for name, child in field.fields.items() if child.required],
            "additionalProperties": False,
        }
    if isinstance(field, serializers.ListField | serializers.ListSerializer):
        return {"type": "array", "items": json_schema(field.child)}
    if isinstance(field, serializers.ChoiceField):
        return {"enum": list(field.choices)}
    return next((schema for kind, schema in PLAIN_TYPES if isinstance(field, kind)), {})
