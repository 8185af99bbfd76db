"""Variants of one request. Services differ in the options and schemas that they accept."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pydantic

from memory.inference.llm.settings import Endpoint
from memory.inference.prompts import Prompt

Schema = dict[str, Any]

# Claude and Azure refuse bounds, and Gemini some. These are the keywords that all of them take.
PLAIN_KEYWORDS = {
    *("type", "description", "enum", "anyOf", "items"),
    *("properties", "required", "additionalProperties"),
}
# Words in an error about the response format. Gemini's may hold only the last.
FORMAT_ERROR_WORDS = ("response_format", "schema", "grammar", "contains an invalid argument")


@dataclass(frozen=True)
class Dialect:
    token_limit: str = "max_tokens"
    temperature: bool = True
    # How many of `_formats`, which are the strictest first, have been refused.
    refused_formats: int = 0

    def request(self, endpoint: Endpoint, prompt: Prompt, document: str) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": endpoint.model,
            "messages": [
                {"role": "system", "content": instructions_for(prompt)},
                {"role": "user", "content": document},
            ],
            self.token_limit: endpoint.max_tokens,
        }
        if self.temperature:
            request["temperature"] = 0
        if formats := _formats(prompt)[self.refused_formats :]:
            request["response_format"] = formats[0]
        return request

    def after(self, error_text: str, prompt: Prompt) -> "Dialect | None":
        """The dialect without the option that the service refused, if there is one."""
        error_text = error_text.lower()
        if self.temperature and "temperature" in error_text:
            return replace(self, temperature=False)
        if self.token_limit == "max_tokens" and "max_tokens" in error_text:
            return replace(self, token_limit="max_completion_tokens")
        is_about_format = any(words in error_text for words in FORMAT_ERROR_WORDS)
        if is_about_format and self.refused_formats < len(_formats(prompt)):
            return replace(self, refused_formats=self.refused_formats + 1)
        return None


def _formats(prompt: Prompt) -> list[dict[str, Any]]:
    whole = schema_of(prompt.answer)
    plain = _plain(whole)
    named = {"name": prompt.purpose, "strict": True}
    schemas = [whole] if plain == whole else [whole, plain]
    strict = [{"type": "json_schema", "json_schema": named | {"schema": each}} for each in schemas]
    return [*strict, {"type": "json_object"}]


def instructions_for(prompt: Prompt) -> str:
    """The system message and the schema, which some servers would not show the model otherwise."""
    schema = json.dumps(schema_of(prompt.answer), separators=(",", ":"))
    return f"{prompt.system_message}\n{schema}"


def schema_of(answer: type[pydantic.BaseModel]) -> Schema:
    """With every field required, and with no references, which not every service follows."""
    import openai

    root: Any = openai.pydantic_function_tool(answer)["function"]["parameters"]

    def inlined(schema: Schema) -> Schema:
        if "$ref" in schema:
            return inlined(root["$defs"][schema["$ref"].rpartition("/")[2]])
        # Titles only repeat the names of fields, and are paid for in every request.
        kept = {name: schema[name] for name in schema if name not in ("title", "default", "$defs")}
        if "const" in kept:
            kept["enum"] = [kept.pop("const")]
        return _map_parts(kept, inlined)

    return inlined(root)


def _plain(schema: Schema) -> Schema:
    return _map_parts({name: schema[name] for name in schema if name in PLAIN_KEYWORDS}, _plain)


def _map_parts(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    changed = dict(schema)
    if "properties" in schema:
        changed["properties"] = {name: change(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        changed["items"] = change(schema["items"])
    if "anyOf" in schema:
        changed["anyOf"] = [change(part) for part in schema["anyOf"]]
    return changed
