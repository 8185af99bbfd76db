"""Input past a limit is refused on every door, and the web process does not grow with it."""

import http.client
import json
import re
import select
import socket
import threading
from contextlib import contextmanager, suppress
from itertools import chain, repeat

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from lorecore import limits, long_work
from tests.faults.listener import Listener
from tests.faults.writers import everything

MIB = 1 << 20
FLOOD = 1024 * MIB
MEMORIES = "/api/v1/memories"
IMPORT = "/api/v1/import?scope=org"
MEM0_ADD = "/compat/mem0/v3/memories/add/"
MEM0_SEARCH = "/compat/mem0/v3/memories/search/"
SIGN_IN = "/accounts/login/"
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
CSRF = "a" * 32
FORM = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"csrftoken={CSRF}"}
UPLOAD = FORM | {"Content-Type": "multipart/form-data; boundary=edge"}
UPLOAD_START = b'--edge\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
HEADING = b'{"format": "teamlore-export", "version": 1}\n'


@pytest.fixture
def bounded(server, organisation):
    """Fails if the web process and its child grow by more than so many MiB at any moment in it."""
    web = server.child("web")
    # It waits for the models, whose loading would count as growth.
    organisation.http.post("/api/v1/check", json={"action": "Wait"}).raise_for_status()
    organisation.http.post("/api/v1/recall", json={"query": "Wait"}).raise_for_status()
    # A large body is parsed in the process for long requests, whose start is no growth either.
    organisation.http.post(MEMORIES, content=b" " * long_work.MOST_BODY_BYTES)
    [child] = web.children()
    started = child.memory_info().rss

    def size():
        with suppress(psutil.NoSuchProcess):
            return web.memory_info().rss + max(child.memory_info().rss, started)
        return web.memory_info().rss + started

    @contextmanager
    def watching(mebibytes):
        sizes = [size()]
        done = threading.Event()

        def sample():
            while not done.wait(0.005):
                sizes.append(size())

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield
        finally:
            done.set()
            sampler.join()
        assert (max(*sizes, size()) - sizes[0]) // MIB <= mebibytes
        assert organisation.http.get("/api/v1/me").status_code == 200

    return watching


def stream(organisation, pieces):
    """Send until the server answers. Gives its status, its text and how much it let in."""
    url = httpx.URL(organisation.url)
    sent = 0
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        with suppress(ConnectionError):
            for piece in pieces:
                if select.select([connection], [], [], 0)[0]:
                    break
                connection.sendall(piece)
                sent += len(piece)
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        return reply.status, reply.read().decode(), sent


def head(organisation, path, headers):
    fields = {"Host": organisation.url.removeprefix("http://"), **organisation.headers, **headers}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def tool_call(arguments, name="remember"):
    """`arguments` is JSON text."""
    call = f'{{"name": "{name}", "arguments": {arguments}}}'
    return f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {call}}}'


def refusal(organisation, path, content):
    """The status and the cause, also of an error of MCP or of one of its tools."""
    reply = organisation.http.post(path, content=content, headers=JSON)
    problem = reply.json()
    if "error" in problem:
        return reply.status_code, problem["error"]["message"]
    problem = problem["result"]["structuredContent"] if "result" in problem else problem
    return problem.get("status"), problem.get("detail")


@pytest.mark.parametrize("is_chunked", [True, False], ids=["chunked", "with a length"])
@pytest.mark.parametrize(
    ("path", "headers", "limit"),
    [
        (MEMORIES, JSON, limits.BODY_BYTES),
        (MEM0_ADD, JSON, limits.BODY_BYTES),
        ("/mcp", JSON, limits.MCP_BODY_BYTES),
        (IMPORT, JSON, limits.EXPORT_BYTES),
        (SIGN_IN, FORM, limits.FORM_BYTES),
        (SIGN_IN, UPLOAD, limits.FORM_BYTES),
        ("/scopes/org", UPLOAD, limits.FORM_BYTES),
    ],
    ids=["rest", "mem0", "mcp", "import", "sign-in", "sign-in upload", "page upload"],
)
def test_an_endless_body_is_refused_before_its_end(
    organisation, bounded, path, headers, limit, is_chunked
):
    framing = {"Transfer-Encoding": "chunked"} if is_chunked else {"Content-Length": 8 * FLOOD}
    body = chain([UPLOAD_START], repeat(b"x" * MIB, FLOOD // MIB))
    start = head(organisation, path, headers | framing)
    with bounded(32):
        status, text, sent = stream(
            organisation, chain([start], map(chunk, body) if is_chunked else body)
        )
    assert status == 413
    assert f"{limits.BODY_BYTES if is_chunked and path == IMPORT else limit:,}" in text
    assert sent < FLOOD / 2


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET /", b"x"),
        (b"GET / HTTP/1.1\r\nCookie: ", b"x"),
        (b"GET / HTTP/1.1\r\n", b"a: b\r\n"),
    ],
    ids=["address", "one header", "many headers"],
)
def test_endless_headers_are_refused(organisation, bounded, start, piece):
    with bounded(32):
        status, text, _ = stream(organisation, chain([start], repeat(piece * 4096, 2048)))
    assert (status, "headers" in text) == (400, True)


def test_a_frame_past_the_limit_closes_its_socket_and_no_other(organisation, bounded):
    with Listener(organisation) as bystander:
        for message in (b"x" * (limits.SOCKET_MESSAGE_BYTES + 1), repeat(b"x" * 60_000, 10_000)):
            with bounded(32), Listener(organisation).connect() as connection:
                with pytest.raises(ConnectionClosed) as closed:
                    connection.send(message)
                    connection.recv(timeout=60)
                # A client that is still sending may lose the closing frame to a reset.
                assert closed.value.rcvd is None or closed.value.rcvd.code == 1009
        memory = organisation.http.post(MEMORIES, json={"scope": "org", "text": "Heard"}).json()
        bystander.assert_heard_each_once({memory["id"]: "Heard"})


def written_through(door, fields):
    """A path and a body that store one memory. `fields` is JSON text with no braces."""
    if door == "mem0":
        turn = '"messages": [{"role": "user", "content": "x"}]'
        return MEM0_ADD, f'{{"user_id": "u", "infer": false, {turn}, {fields}}}'
    memory = f'{{"scope": "org", "text": "x", {fields}}}'
    if door == "import":
        return IMPORT, HEADING.decode() + memory
    return (MEMORIES, memory) if door == "rest" else ("/mcp", tool_call(memory))


@pytest.mark.parametrize("door", ["rest", "mcp", "mem0", "import"])
def test_json_that_is_too_deep_too_wide_or_not_finite_is_refused(organisation, bounded, door):
    for value, status, cause in (
        ("[" * 100 + "]" * 100, 400, "nested"),
        ("[" * 400_000 + "]" * 400_000, 400, "nested|Parse error"),
        ("[" + "[]," * 1_300_000 + "0]", 413, "values"),
        ("NaN", 400, "finite"),
        ("9" * 5000, 400, "digits|Parse error"),
    ):
        with bounded(32):
            found = refusal(organisation, *written_through(door, f'"metadata": {{"a": {value}}}'))
        assert found[0] == status
        assert re.search(cause, found[1])
    assert everything(organisation, MEMORIES) == []


def test_utf_16_is_no_way_round_the_count_of_values(organisation, bounded):
    body = '{"text": "\\"", "metadata": {"a": [' + "[]," * 3_000_000 + "0]}}"
    with bounded(96):
        assert refusal(organisation, MEMORIES, body.encode("utf-16"))[0] == 413


def test_a_great_many_faults_are_not_all_collected(organisation, bounded):
    labels = {"scope": "org", "text": "x", "labels": dict.fromkeys(range(300_000), 0)}
    history = {"type": "memory", "history": [{}] * 100_000}
    for path, body in (
        (MEMORIES, json.dumps(labels).encode()),
        (IMPORT, HEADING + json.dumps(history).encode()),
    ):
        with bounded(128):
            assert refusal(organisation, path, body)[0] == 400


def test_a_line_of_an_import_is_not_read_past_its_limit(organisation, bounded):
    size = 3 * limits.EXPORT_LINE
    start = head(organisation, IMPORT, {"Content-Length": size})
    with bounded(2 * limits.EXPORT_LINE // MIB + 32):
        status, text, _ = stream(organisation, chain([start], repeat(b"x" * MIB, size // MIB)))
    assert (status, "Line 1" in text) == (413, True)


def over(limit):
    return "x" * (limit + 1)


PAST_A_MEMORYS_LIMITS = [
    *({name: over(limits.TEXT)} for name in ("text", "reason", "body")),
    *({name: over(limits.NAME)} for name in ("key", "topic")),
    *({name: [over(limits.NAME)]} for name in ("tags", "entities")),
    *({name: list(over(limits.LIST_ITEMS))} for name in ("tags", "entities", "alternatives")),
    *({name: {"a": over(limits.METADATA)}} for name in ("metadata", "labels")),
]


def test_each_field_of_a_memory_has_its_limit_over_rest_and_mcp(organisation):
    kept = organisation.http.post(MEMORIES, json={"scope": "org", "text": "Kept"}).json()
    for fields in PAST_A_MEMORYS_LIMITS:
        new = json.dumps({"scope": "org", "text": "x", **fields})
        edit = {"version": 1, **fields}
        edited = organisation.http.patch(f"{MEMORIES}/{kept['id']}", json=edit).json()
        for status, cause in (
            refusal(organisation, MEMORIES, new),
            refusal(organisation, "/mcp", tool_call(new)),
            refusal(
                organisation, "/mcp", tool_call(json.dumps(edit | {"id": kept["id"]}), "revise")
            ),
            (edited["status"], edited["detail"]),
        ):
            assert (status, cause.split(":")[0]) == (413, *fields)
    assert [(row["text"], row["version"]) for row in everything(organisation, MEMORIES)] == [
        ("Kept", 1)
    ]


def test_the_other_limits_of_rest_and_mem0(organisation):
    turn = {"role": "user", "content": "x"}
    talk = "/api/v1/conversations/talk/messages"
    org, user = {"scope": "org"}, {"user_id": "u"}
    long_turn = turn | {"content": over(limits.MESSAGE)}
    long_note = turn | {"content": over(limits.TEXT)}
    big = {"metadata": {"a": over(limits.METADATA)}}
    for path, body, limit in (
        (MEMORIES, [{}] * (limits.BATCH + 1), limits.BATCH),
        (
            talk,
            org | {"messages": [turn] * (limits.MESSAGES_PER_CALL + 1)},
            limits.MESSAGES_PER_CALL,
        ),
        (talk, org | {"messages": [long_turn]}, limits.MESSAGE),
        (talk, org | {"messages": [turn | {"name": over(limits.NAME)}]}, limits.NAME),
        ("/api/v1/documents", org | {"title": "x", "text": over(limits.DOCUMENT)}, limits.DOCUMENT),
        ("/api/v1/documents", org | {"title": over(limits.TITLE), "text": "x"}, limits.TITLE),
        (MEM0_ADD, user | {"messages": [turn] * (limits.BATCH + 1)}, limits.BATCH),
        (MEM0_ADD, user | {"messages": [long_turn]}, limits.MESSAGE),
        (MEM0_ADD, user | {"messages": [long_note], "infer": False}, limits.TEXT),
        (MEM0_ADD, user | {"messages": [turn], **big}, limits.METADATA),
        (MEM0_ADD, user | {"messages": [turn], "infer": False, **big}, limits.METADATA),
        (MEM0_SEARCH, {"query": "x", "filters": {"user_id": ["u"] * 100_000}}, limits.BATCH),
    ):
        status, cause = refusal(organisation, path, json.dumps(body))
        assert (status, f"{limit:,}" in cause) == (413, True), cause
    assert everything(organisation, MEMORIES) == []
    assert everything(organisation, "/api/v1/conversations") == []
    assert everything(organisation, "/api/v1/documents") == []


def test_the_dashboards_forms_have_their_limits(organisation):
    with httpx.Client(base_url=organisation.url, timeout=120, trust_env=False) as browser:

        def submit(path, **fields):
            token = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            return browser.post(path, data=token | fields)

        browser.get(SIGN_IN)
        for fields in (
            {"login": over(MIB), "password": "x"},
            {"login": "a", "password": over(MIB)},
        ):
            refused = submit(SIGN_IN, **fields)
            assert (refused.status_code, "sessionid" in browser.cookies) == (200, False)
            assert "at most" in refused.text
        assert submit(SIGN_IN, login=["x"] * 10_000).status_code == 413

        browser.get(organisation.login_url)
        refused = submit("/scopes/org", do="add", kind="fact", text=over(limits.TEXT))
        assert (refused.status_code, f"{limits.TEXT:,}" in refused.text) == (413, True)
    assert everything(organisation, MEMORIES) == []
