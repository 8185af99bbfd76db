import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memory import inference
from memory.context import tokens
from memory.inference import hub
from tests.faults.writers import SCOPE, Writers, assert_each_exists_once
from tests.server import Server

pytestmark = pytest.mark.slow


class Refusal(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)

    do_GET = do_HEAD


@pytest.fixture
def refusing_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusal) as stand_in:
        threading.Thread(target=stand_in.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{stand_in.server_port}"
        stand_in.shutdown()


def test_without_models_search_is_by_keyword_and_catches_up_when_they_arrive(
    refusing_hub, tmp_path
):
    models = tmp_path / "models"
    settings = {
        "HF_ENDPOINT": refusing_hub,
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "TEAMLORE_MODEL_CACHE": str(models),
    }
    question = {"query": "lighthouse keeper"}
    with Server(environment=settings) as server:
        assert "search is by keyword" in server.output
        assert "Traceback" not in server.output
        team = server.organisation()
        with Writers(team) as writers:
            answer = team.http.post("/api/v1/recall", json=question).json()
        assert answer["mode"] == "keyword"
        assert answer["results"]
        assert writers.failures == []
        # Without the token vocabulary, a context is counted generously and stays in its budget.
        context = team.http.post(
            "/api/v1/context", json={"task": "lighthouse keeper", "scope": SCOPE, "budget": 400}
        )
        assert "lighthouse" in context.json()["text"]
        assert tokens.reported(tokens.count(context.json()["text"])) <= 400

        embedder = hub.prepare(inference.default_embedder().model)
        (models / embedder.name).symlink_to(embedder)

        assert_each_exists_once(server, team, writers.acknowledged)
        assert team.http.post("/api/v1/recall", json=question).json()["mode"] == "hybrid"
