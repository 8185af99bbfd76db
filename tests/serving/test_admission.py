"""Who gets a thread. The clock moves only when a test moves it."""

import asyncio
import json
import select
import socket
from contextlib import ExitStack
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone

from agents.models import Token
from agents.tenants import Tenants
from lorecore import secrets
from teamlore.admission.middleware import SMALL_BODY_BYTES, Admission
from teamlore.admission.queue import BURST, LONGEST_QUEUE, FairQueue
from tests.dashboard.visitors import Visitor

THREADS = 12
PATIENCE = 2
CHECK = "POST /api/v1/check"


class StoppedClock(asyncio.SelectorEventLoop):
    now = 1.0

    def time(self):
        return self.now


class NamedTenants:
    async def organisation_of(self, headers):
        return headers.get("organisation")


class Request:
    def __init__(self, organisation, route, headers):
        method, path = route.split()
        named = {"organisation": organisation, **headers}
        pairs = [(name.encode(), value.encode()) for name, value in named.items() if value]
        self.scope = {"type": "http", "method": method, "path": path, "headers": pairs}
        self.incoming = asyncio.Queue()
        self.may_end = asyncio.Event()
        self.has_started = False
        self.reply = {}

    async def send(self, message):
        self.reply |= message


class Door:
    """Admission in front of an application whose requests last until the test ends them."""

    def __init__(self, loop, threads=THREADS, **options):
        self.loop = loop
        queue = FairQueue(threads=threads, patience=PATIENCE)
        self.admission = Admission(self.application, queue, NamedTenants(), **options)

    async def application(self, scope, receive, send):
        request = scope["request"]
        request.has_started, request.receive, request.answer = True, receive, send
        await request.may_end.wait()

    def ask(self, organisation, route="POST /api/v1/recall", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        request = Request(organisation, route, headers)
        call = self.admission(
            request.scope | {"request": request}, request.incoming.get, request.send
        )
        request.task = self.loop.create_task(call)
        self.advance()
        return request

    def flood(self, count, *arguments):
        return [self.ask(*arguments) for _ in range(count)]

    def end(self, request):
        request.may_end.set()
        self.advance()

    def advance(self, seconds=0):
        self.loop.now += seconds
        for _ in range(8):
            self.loop.run_until_complete(asyncio.sleep(0))


@pytest.fixture
def loop():
    with asyncio.Runner(loop_factory=StoppedClock) as runner:
        yield runner.get_loop()


@pytest.fixture
def door(loop):
    return Door(loop)


def started(requests):
    return sum(request.has_started for request in requests)


def refused(requests):
    return sum(request.reply.get("status") == 503 for request in requests)


@pytest.mark.parametrize("threads", [2, 3, THREADS, 40])
def test_one_organisation_never_holds_every_thread(loop, threads):
    door = Door(loop, threads)
    assert started(door.flood(50, "acme") + door.flood(50, "acme", CHECK)) < threads
    assert door.ask("rival").has_started


def test_an_ordinary_burst_is_served_whole_and_in_order(door):
    burst = door.flood(16, "acme")
    door.advance(PATIENCE * 0.9)
    burst += door.flood(16, "acme")
    for request in burst:
        assert request.has_started
        door.end(request)
    assert refused(burst) == 0


def test_a_long_or_a_slow_queue_refuses_at_once_and_only_its_own(door):
    flood = door.flood(100, "acme")
    assert refused(flood) == 100 - started(flood) - LONGEST_QUEUE
    assert dict(flood[-1].reply["headers"])[b"retry-after"] == b"1"
    assert json.loads(flood[-1].reply["body"])["code"] == "overloaded"

    assert refused(door.flood(BURST + THREADS, "rival")) == 0
    door.advance(PATIENCE / 2)
    assert refused([door.ask("rival")]) == 1
    assert door.ask("third").has_started


def test_a_request_that_waits_too_long_is_refused_and_never_started(door):
    flood = door.flood(20, "acme")
    running = started(flood)
    flood[-1].task.cancel()
    door.advance(PATIENCE)
    assert refused(flood) == 19 - running
    for request in flood:
        door.end(request)
    assert started(flood) == running
    assert started(door.flood(20, "acme")) == running


def test_a_queue_that_moves_is_waited_in_twice_as_long(door):
    flood = door.flood(20, "acme")
    door.end(flood[0])
    door.advance(PATIENCE)
    assert refused(flood) == 0
    door.advance(PATIENCE)
    assert refused(flood) == 20 - started(flood) > 0


@pytest.mark.parametrize(
    ("route", "headers"),
    [(CHECK, {}), (f"{CHECK}/", {}), ("GET /api/v1/me", {}), ("POST /mcp", {"mcp_name": "check"})],
)
def test_a_check_has_threads_in_reserve_and_goes_first(door, route, headers):
    flood = door.flood(80, "acme")
    running = started(flood)
    checks = [door.ask("acme", route, **headers) for _ in range(3)]
    assert started(checks) == 2
    door.end(flood[0])
    assert (started(checks), started(flood)) == (3, running)


def test_organisations_take_turns(loop):
    door = Door(loop, threads=1)
    acme, rival = door.flood(5, "acme"), door.flood(2, "rival")
    for request in (acme[0], acme[1], rival[0], acme[2], rival[1], acme[3], acme[4]):
        assert request.has_started
        door.end(request)


def test_a_freed_thread_goes_to_the_organisation_that_holds_fewer(door):
    acme, rival = door.flood(20, "acme"), door.flood(20, "rival")
    assert (started(acme), started(rival)) == (8, 3)
    for request in acme[:4]:
        door.end(request)
    assert (started(acme[4:]), started(rival)) == (5, 5)


def test_strangers_gain_nothing_by_asking_for_checks(door):
    flood = door.flood(100, None, CHECK)
    assert started(flood) == THREADS // 4
    assert door.ask(None, "GET /readyz").has_started
    assert door.ask(None, "GET /static/logo.svg").has_started
    assert started(door.flood(4, "acme")) == 4


@pytest.mark.parametrize("headers", [{"accept": "text/html,*/*"}, {"hx_request": "true"}])
def test_a_browser_is_refused_with_a_page(door, headers):
    door.flood(100, "acme")
    reply = door.ask("acme", "POST /people", **headers).reply
    assert (reply["status"], dict(reply["headers"])[b"retry-after"]) == (503, b"1")
    assert b"<p data-problem>The server is busy" in reply["body"]


def test_a_small_body_holds_no_thread_until_it_has_arrived(door):
    request, abandoned = (door.ask("acme", content_length="4") for _ in range(2))
    for each in (request, abandoned):
        each.incoming.put_nowait({"type": "http.request", "body": b"[1", "more_body": True})
    door.advance()
    assert not request.has_started
    request.incoming.put_nowait({"type": "http.request", "body": b"0]"})
    abandoned.incoming.put_nowait({"type": "http.disconnect"})
    door.advance()
    assert door.loop.run_until_complete(request.receive())["body"] == b"[10]"
    assert (abandoned.task.done(), abandoned.has_started) == (True, False)


def test_an_open_mcp_stream_holds_no_turn(loop):
    door = Door(loop, threads=1, until_reply=True)
    stream, call, later = door.flood(3, "acme", "GET /mcp")
    loop.run_until_complete(stream.answer({"type": "http.response.start", "status": 200}))
    door.end(stream)
    assert (call.has_started, later.has_started) == (True, False)


def test_only_a_live_credential_names_an_organisation(transactional_db, cast, loop):
    def token_of(caller):
        return Token.objects.filter(secret_hash=secrets.hash_of(caller.token))

    def organisations(*requests):
        async def look_up():
            return await asyncio.gather(*map(tenants.organisation_of, requests))

        return loop.run_until_complete(look_up())

    tenants, acme = Tenants(patience=PATIENCE), cast.organisation.id
    ada, zed, bob = (
        {"authorization": f"Bearer {each.token}"} for each in (cast.ada, cast.zed, cast.bob)
    )
    browser = {"cookie": f"sessionid={Visitor(cast.ada).client.session.session_key}"}
    assert organisations(ada, zed, browser) == [acme, cast.zed.actor.organisation.id, acme]
    # A proxy in front of the dashboard may ask for a password of its own.
    assert organisations(browser | {"authorization": "Basic YTpi"}) == [acme]

    token_of(cast.bob).update(expires_at=timezone.now() - timedelta(days=1))
    token_of(cast.ada).update(revoked_at=timezone.now())
    loop.now += 61
    made_up = [{"authorization": "Bearer é\0"}, {"cookie": "sessionid=a"}, {}]
    assert organisations(ada, bob, {"cookie": 'sessionid="\\000"'}, *made_up) == [None] * 6


def test_a_server_whose_threads_one_organisation_blocks_serves_the_others(server, organisation):
    rival, address = server.organisation(), httpx.URL(server.url)
    # Each holds a thread, which waits for a body that never comes.
    head = (
        f"POST /api/v1/recall HTTP/1.1\r\nHost: {address.netloc.decode()}\r\n"
        f"Authorization: Bearer {organisation.token}\r\n"
        f"Content-Length: {SMALL_BODY_BYTES + 1}\r\n\r\n"
    )
    with ExitStack() as stack, rival.http:
        stalled = []
        for _ in range(THREADS + LONGEST_QUEUE):
            stalled.append(stack.enter_context(socket.socket()))
            stalled[-1].connect((address.host, address.port))
            stalled[-1].sendall(head.encode())
        answered, _, _ = select.select(stalled, [], [], 120)
        reply = answered[0].recv(4096)
        assert reply.startswith(b"HTTP/1.1 503")
        assert b"retry-after: 1\r\n" in reply

        assert rival.http.get("/healthz").json() == {"status": "ok"}
        assert rival.http.get("/readyz").status_code == 200
        assert rival.post("/recall", {"query": "tides"})["results"] == []
        assert organisation.post("/check", {"action": "Wait"})["verdict"]
