"""The ways to word one request. Services differ in the options and schemas that they take."""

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
# Gemini may say no more than the last.
ABOUT_THE_FORMAT = ("response_format", "schema", "grammar", "contains an invalid argument")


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

    def after(self, complaint: str, prompt: Prompt) -> "Dialect | None":
        """The dialect that does without what a service complained of, if there is one."""
        complaint = complaint.lower()
        if self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.token_limit == "max_tokens" and "max_tokens" in complaint:
            return replace(self, token_limit="max_completion_tokens")
        about_the_format = any(words in complaint for words in ABOUT_THE_FORMAT)
        if about_the_format and self.refused_formats < len(_formats(prompt)):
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
    """Some servers enforce a schema without showing it to the model, and some ignore it."""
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
        return _with_parts(kept, inlined)

    return inlined(root)


def _plain(schema: Schema) -> Schema:
    return _with_parts({name: schema[name] for name in schema if name in PLAIN_KEYWORDS}, _plain)


def _with_parts(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    changed = dict(schema)
    if "properties" in schema:
        changed["properties"] = {name: change(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        changed["items"] = change(schema["items"])
    if "anyOf" in schema:
        changed["anyOf"] = [change(part) for part in schema["anyOf"]]
    return changed
