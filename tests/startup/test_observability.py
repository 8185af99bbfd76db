import json
import logging
import sys

import psycopg
import pytest
from django.test import RequestFactory
from prometheus_client.parser import text_string_to_metric_families

from teamlore.observability import logs
from tests.server import METRICS_TOKEN, eventually

SECRET = "Zorblat"


def line(message, *arguments, name="memory", **extra):
    record = logging.getLogger(name).makeRecord(
        name, logging.ERROR, __file__, 1, message, arguments, sys.exc_info(), extra=extra
    )
    return logs.formatter().format(record)


def test_an_exception_is_logged_by_type_and_place_without_its_message():
    try:
        try:
            int(SECRET)
        except ValueError as error:
            raise KeyError(SECRET) from error
    except KeyError as error:
        lines = [
            line("It failed: %s", error),
            line(f"It failed: {error!r}", name="asyncio"),
            line(f"Task raised {SECRET}", name="celery.app.trace", data={"name": "memory.sweep"}),
        ]
    assert SECRET not in "".join(lines)
    outer, inner = json.loads(lines[0])["exception"]
    assert (outer["type"], inner["type"]) == ("builtins.KeyError", "builtins.ValueError")
    assert "test_an_exception_is_logged" in inner["frames"][0]


def test_a_lost_connection_keeps_its_message():
    try:
        raise psycopg.OperationalError("the server closed the connection")
    except psycopg.OperationalError:
        [described] = json.loads(line("It failed"))["exception"]
    assert described["message"] == "the server closed the connection"


@pytest.mark.parametrize("path", [f"/entities/{SECRET}", f"/entities/{SECRET} é\n"])
def test_a_failed_requests_path_is_left_out(path):
    request = RequestFactory().get(path)
    # Django escapes what it logs.
    escaped = request.path.encode("unicode_escape").decode()
    logged = line("%s: %s", "Internal Server Error", escaped, request=request)
    assert json.loads(logged)["event"] == "Internal Server Error"


def test_a_refused_statement_leaves_no_text_in_postgress_log(server):
    with pytest.raises(psycopg.Error):
        server.sql(f"INSERT INTO django_migrations (app) VALUES ('{SECRET}')")
    eventually(lambda: "violates not-null constraint" in server.logs)
    assert SECRET not in (server.folder.logs / "postgres.log").read_text()


def test_a_request_has_an_id_and_a_line_that_names_its_route_only(server, organisation):
    reply = organisation.http.get(f"/api/v1/memories/{SECRET}?topic={SECRET}")
    request_id = reply.headers["x-request-id"]

    [logged] = eventually(lambda: [each for each in server.logs.split("\n") if request_id in each])

    fields = json.loads(logged)
    assert (fields["method"], fields["status"]) == ("GET", reply.status_code)
    assert SECRET not in logged


@pytest.mark.parametrize(("given", "kept"), [("proxy-0042", True), ('a "quoted" id', False)])
def test_a_plain_request_id_from_the_client_is_kept(organisation, given, kept):
    reply = organisation.http.get("/api/v1/me", headers={"X-Request-ID": given})
    assert (reply.headers["x-request-id"] == given) is kept


def test_metrics_need_their_own_token_and_count_requests_and_tasks(organisation):
    def sample(name, **labels):
        text = organisation.http.get("/metrics", headers=scraper).raise_for_status().text
        return sum(
            each.value
            for family in text_string_to_metric_families(text)
            for each in family.samples
            if each.name == name and labels.items() <= each.labels.items()
        )

    scraper = {"Authorization": f"Bearer {METRICS_TOKEN}"}
    writes = {"method": "POST", "route": "/api/v1/memories", "status": "201"}
    assert organisation.http.get("/metrics").status_code == 401
    before = sample("teamlore_requests_total", **writes)

    organisation.http.post("/api/v1/memories", json={"scope": "org", "text": "Tide is at noon."})

    eventually(lambda: sample("teamlore_requests_total", **writes) == before + 1)
    eventually(lambda: sample("teamlore_tasks_total", outcome="success"))
    eventually(lambda: sample("teamlore_processes", role="beat"))
    assert sample("teamlore_up") == 2
    assert organisation.org not in organisation.http.get("/metrics", headers=scraper).text
