"""Lets a request wait on the event loop, where it holds no thread and no database connection.

A route gives `reply` its steps (`lorecore.steps`). If they have to wait, Django sends a blank
response, and `with_waiting` holds that back and goes on with the steps.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from django.http import HttpResponse
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from lorecore.steps import Result, Slow, Step, Steps, finish
from memory.api.problems import problem_or_raise, problem_response
from memory.api.threads import in_thread

Reply = TypeVar("Reply")

FIRST_PAUSE_SECONDS = 0.02
LONGEST_PAUSE_SECONDS = 1.0
PAUSE_GROWTH = 1.2
SLOW_THREADS = 6
# So that one organisation never has all of them.
SLOW_THREADS_EACH = 4

_step_threads = ThreadPoolExecutor(2, thread_name_prefix="waiting")
_slow_threads = ThreadPoolExecutor(SLOW_THREADS, thread_name_prefix="slow")
_slow_shares: WeakValueDictionary[UUID, asyncio.Semaphore] = WeakValueDictionary()


@dataclass
class _Waiting:
    request: Request
    steps: Steps[Any]
    step: Step

    def advance(self) -> HttpResponse | None:
        """The response, once there is one."""
        try:
            self.step = next(self.steps)
        except StopIteration as end:
            # The token may have been revoked meanwhile.
            self.request.successful_authenticator.authenticate(self.request)  # type: ignore[union-attr]
            return _rendered(end.value if isinstance(end.value, Response) else Response(end.value))
        return None


_set_aside: ContextVar[list[_Waiting] | None] = ContextVar("set_aside", default=None)


def reply(
    request: Request, steps: Steps[Result], present: Callable[[Result], Reply]
) -> Reply | Response:
    """For a route that keeps no receipts, since no transaction can span the wait."""

    def presented() -> Steps[Reply]:
        return present((yield from steps))

    set_aside, rest = _set_aside.get(), presented()
    if set_aside is None:
        return finish(rest)
    try:
        set_aside.append(_Waiting(request, rest, next(rest)))
    except StopIteration as end:
        return end.value
    return Response(status=202)


def with_waiting(application: Any) -> Any:
    """Wraps the ASGI application that runs Django, outside whatever counts its threads."""

    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        set_aside: list[_Waiting] = []
        headers: list[tuple[bytes, bytes]] = []

        async def send_or_hold(message: dict[str, Any]) -> None:
            if set_aside:
                headers.extend(message.get("headers", ()))
            else:
                await send(message)

        token = _set_aside.set(set_aside)
        try:
            await application(scope, receive, send_or_hold)
        finally:
            _set_aside.reset(token)
        if set_aside and (response := await _wait(set_aside[-1], receive)):
            await _send(response, headers, send)

    return serve


async def _wait(waiting: _Waiting, receive: Any) -> HttpResponse | None:
    """None if the caller has gone. What a worker was asked to do goes on without them."""
    gone = asyncio.create_task(_disconnection(receive))
    pause = FIRST_PAUSE_SECONDS
    try:
        while not gone.done():
            if isinstance(waiting.step, Slow):
                await _run_slow(waiting.step, gone)
            else:
                await asyncio.wait([gone], timeout=pause)
                pause = min(pause * PAUSE_GROWTH, LONGEST_PAUSE_SECONDS)
            if not gone.done() and (response := await in_thread(_step_threads, waiting.advance)):
                return response
    except Exception as error:
        return problem_response(problem_or_raise(error))
    finally:
        gone.cancel()
    return None


async def _run_slow(step: Slow, gone: asyncio.Task[None]) -> None:
    share = _slow_shares.setdefault(step.organisation_id, asyncio.Semaphore(SLOW_THREADS_EACH))
    async with share:
        if not gone.done():
            await in_thread(_slow_threads, step.work)


async def _disconnection(receive: Any) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _rendered(response: Response) -> HttpResponse:
    content = JSONRenderer().render(response.data)
    return HttpResponse(content, status=response.status_code, content_type="application/json")


async def _send(response: HttpResponse, held: list[tuple[bytes, bytes]], send: Any) -> None:
    """`held` has the headers that Django's middleware gave the blank response."""
    response["Content-Length"] = len(response.content)
    own = {name.lower().encode(): value.encode() for name, value in response.items()}
    headers = [*((name, value) for name, value in held if name not in own), *own.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
