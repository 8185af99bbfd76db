"""A client for any OpenAI-compatible service, from the URL that its provider publishes."""

from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

if TYPE_CHECKING:
    import openai


def connect(url: str, key: str) -> "openai.OpenAI":
    # Imported here because the SDK is large and most servers never use it.
    import openai

    parts = urlsplit(url.strip())
    # Azure's portal shows the URL of the operation, with a query that every request must repeat.
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
    query = dict(parse_qsl(parts.query))
    # Set every option, or the SDK would read OPENAI_* variables that are meant for another host.
    client = openai.OpenAI(
        base_url=parts._replace(path=path, query="", fragment="").geturl(),
        api_key=key or "unused",
        default_query=query,
        default_headers={"api-key": key} if key and "api-version" in query else None,
        max_retries=0,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
    client.organization = client.project = None
    return client
