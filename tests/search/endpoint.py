"""A local stand-in for a paid embedding service. Its vectors count hashed words."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class EmbeddingEndpoint:
    def __init__(self, dimensions=96):
        self.dimensions = dimensions
        self.heard = []
        # Called with each request's texts. It may give an HTTP status, or a body to send instead.
        self.interfere = lambda texts: None
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
                status, reply = endpoint.answer(texts)
                body = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, texts):
        self.heard += texts
        fault = self.interfere(texts)
        if isinstance(fault, int):
            return fault, {"error": {"message": f"Cannot embed {texts}"}}
        rows = [{"index": at, "embedding": self.vector(text)} for at, text in enumerate(texts)]
        return 200, fault or {"data": rows[::-1]}

    def vector(self, text):
        vector = [0.0] * self.dimensions
        for word in text.lower().split():
            vector[zlib.crc32(word.encode()) % self.dimensions] += 1
        return vector

    def close(self):
        self._server.shutdown()
        self._server.server_close()
