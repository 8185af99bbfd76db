"""WSGI middleware for request bodies. Django reads a chunked one, which has no length, as empty."""

import io
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

from lorecore import limits

SPOOL_IN_MEMORY_BYTES = 1024 * 1024
# The key in the ASGI scope for a body that has already been received whole.
RECEIVED_BODY = "teamlore.body"

Application = Callable[..., Iterable[bytes]]


def with_content_length(application: Application) -> Application:
    def spooling(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if body := environ.get("asgi.scope", {}).get(RECEIVED_BODY):
            # Reading it through the bridge would wait for the event loop's thread.
            environ["wsgi.input"] = io.BytesIO(body)
        elif "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH"):
            spool = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY_BYTES)  # noqa: SIM115
            # One block past the limit is enough for the route to refuse the body.
            while spool.tell() <= limits.BODY_BYTES:
                if not spool.write(environ["wsgi.input"].read(SPOOL_IN_MEMORY_BYTES)):
                    break
            environ.update({"CONTENT_LENGTH": str(spool.tell()), "wsgi.input": spool})
            spool.seek(0)
        return application(environ, start_response)

    return spooling
