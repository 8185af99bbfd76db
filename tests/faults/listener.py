"""A client of the event socket that reconnects from its cursor, as real ones do."""

import json
import threading
import time

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.server import eventually


class Listener:
    def __init__(self, team, *, url=None):
        self.url = (url or team.url).replace("http", "ws", 1) + "/api/v1/events"
        self.headers = team.headers
        self.cursor = team.http.get("/api/v1/events").json()["cursor"]
        self.created = []
        self.connections = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)

    def __enter__(self):
        self._thread.start()
        eventually(lambda: self.connections)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join(60)

    def assert_heard_each_once(self, ids):
        eventually(lambda: len(self.created) >= len(ids))
        assert sorted(self.created) == sorted(ids)

    def connect(self, **options):
        url = f"{self.url}?after={self.cursor}"
        return connect(url, additional_headers=self.headers, proxy=None, open_timeout=60, **options)

    def hear(self, socket, *, timeout):
        event = json.loads(socket.recv(timeout))
        self.cursor = event["cursor"]
        if event["type"] == "memory.created":
            self.created.append(event["object"])

    def _listen(self):
        while not self._stopping.is_set():
            try:
                with self.connect() as socket:
                    self.connections += 1
                    while not self._stopping.is_set():
                        try:
                            self.hear(socket, timeout=0.2)
                        except TimeoutError:
                            continue
            except (OSError, WebSocketException):
                time.sleep(0.1)
