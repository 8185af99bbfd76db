"""Strict mocks of Claude, Gemini, Azure OpenAI and Ollama.

Each refuses what the service's documentation or public bug reports say it refuses, in its words.
"""

import json
from urllib.parse import parse_qs, urlsplit

from tests.language_model import Body, StandIn, Status, completion

KEY = "the-key"
BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
BOUNDS |= {"minLength", "maxLength", "minItems", "maxItems", "uniqueItems"}


def parts(schema):
    """A schema and every schema inside it."""
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    inner += schema.get("anyOf", []) + ([schema["items"]] if "items" in schema else [])
    for part in inner:
        yield from parts(part)


def keywords(schema):
    return {keyword for part in parts(schema) for keyword in part}


def is_closed(schema):
    objects = [part for part in parts(schema) if part.get("type") == "object"]
    return all(part.get("additionalProperties") is False for part in objects)


def example(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return example(schema["anyOf"][-1])
    match schema["type"]:
        case "object":
            return {name: example(part) for name, part in schema["properties"].items()}
        case "array":
            return [example(schema["items"])]
    return {"string": "Text.", "integer": 1, "number": 1, "boolean": True, "null": None}[
        schema["type"]
    ]


def vector(text):
    """Text number n points along axis n, so a vector in the wrong place shows."""
    return [float(axis == int(text)) for axis in range(256)]


class Service(StandIn):
    base, query = "/v1", ""
    largest_batch = 2048

    def __init__(self):
        super().__init__()
        self.url = self.url.removesuffix("/v1") + self.base + self.query

    def step_for(self, request):
        self.requests.append(request)
        address, body = urlsplit(request.path), request.body
        operation = address.path.removeprefix(
            self.base.removesuffix("/chat/completions").rstrip("/")
        )
        known = {"/chat/completions": self.chat, "/embeddings": self.embeddings}
        if operation not in known or parse_qs(address.query) != parse_qs(self.query[1:]):
            return Status(404, "Resource not found")
        return self.refuse_key(request.headers) or known[operation](body)

    def refuse_key(self, headers):
        return None if headers.get("authorization") == f"Bearer {KEY}" else Status(401)

    def chat(self, body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        if complaint := self.complaint(body, schema):
            return Status(400, complaint)
        if schema:
            return completion(json.dumps(example(schema)))
        # With nothing to enforce, a model follows the schema at the end of its instructions.
        shown = json.loads(body["messages"][0]["content"].rpartition("\n")[2])
        return completion(f"```json\n{json.dumps(example(shown))}\n```")

    def complaint(self, body, schema):
        return None

    def embeddings(self, body):
        if len(body["input"]) > self.largest_batch:
            return Status(400, f"at most {self.largest_batch} requests can be in one batch")
        rows = [self.row(index, vector(text)) for index, text in enumerate(body["input"])]
        return Body(json.dumps({"object": "list", "data": rows, "model": body["model"]}).encode())

    def row(self, index, embedding):
        return {"object": "embedding", "index": index, "embedding": embedding}


class Claude(Service):
    def complaint(self, body, schema):
        if "response_format" in body and not schema:
            return "response_format.type: Input should be 'json_schema'"
        if schema:
            where = "response_format.json_schema"
            if body["response_format"]["json_schema"].get("strict") is not True:
                return f"{where}.strict: Input should be True"
            if found := keywords(schema) & BOUNDS:
                return f"{where}.schema: property '{min(found)}' is not supported"
            if not is_closed(schema):
                return f"{where}.schema: 'additionalProperties' must be explicitly set to false"
            if sum("anyOf" in part for part in parts(schema)) > 16:
                return "Schemas contains too many parameters with union types"
        return "`temperature` is deprecated for this model." if "temperature" in body else None

    def embeddings(self, body):
        return Status(404, "Not found")


class Gemini(Service):
    base = "/v1beta/openai/"
    largest_batch = 100
    fields = frozenset({"model", "messages", "temperature", "max_tokens", "response_format"})

    def refuse_key(self, headers):
        return super().refuse_key(headers) and Status(400, "Please pass a valid API key")

    def complaint(self, body, schema):
        found = keywords(schema or {})
        if unknown := (body.keys() - self.fields) | (found & {"const", "$ref", "$defs", "$schema"}):
            return f'Invalid JSON payload received. Unknown name "{min(unknown)}"'
        return "Request contains an invalid argument." if "maxItems" in found else None

    def row(self, index, embedding):
        return {name: value for name, value in super().row(index, embedding).items() if value}


class Azure(Service):
    """A reasoning model, at the URL that has no version."""

    base = "/openai/v1/"

    def complaint(self, body, schema):
        if "max_tokens" in body:
            return (
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
        if body.get("temperature", 1) != 1:
            return "Unsupported value: 'temperature' does not support 0 with this model."
        if found := keywords(schema or {}) & (BOUNDS | {"default", "pattern", "format"}):
            return f"Invalid schema for response_format: '{min(found)}' is not permitted."
        every = parts(schema or {})
        optional = any(
            {*part.get("properties", ())} - {*part.get("required", ())} for part in every
        )
        if schema and (optional or not is_closed(schema)):
            return "Invalid schema for response_format: 'required' must include every key."
        return None


class AzureDeployment(Azure):
    """At the URL that the portal shows."""

    base, query = "/openai/deployments/notes/chat/completions", "?api-version=2025-01-01-preview"

    def refuse_key(self, headers):
        return None if headers.get("api-key") == KEY else Status(401)


class OldAzureDeployment(AzureDeployment):
    base, query = "/openai/deployments/notes", "?api-version=2024-02-01"

    def complaint(self, body, schema):
        since = "api versions 2024-08-01-preview and later"
        return schema and f"response_format value as json_schema is enabled only for {since}"


class Ollama(Service):
    def refuse_key(self, headers):
        return None

    def chat(self, body):
        reply = json.loads(super().chat(body).content)
        reply["choices"][0]["message"]["reasoning"] = "The schema begins with {, so..."
        return Body(json.dumps(reply).encode())
