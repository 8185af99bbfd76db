"""The ASGI side: it holds back the refusal of a request that gave up its thread, and reruns it."""

from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any

from django.http import HttpResponse
from django.template.loader import render_to_string

from lorecore import long_work, waiting_lines
from lorecore.errors import Problem, Unavailable
from lorecore.long_work import Attempt, Busy, Line
from memory.api.problems import problem_response
from teamlore.long_requests.bodies import Body, Message, Receive
from teamlore.long_requests.child import Child, Send

Application = Callable[[Any, Any, Any], Awaitable[None]]


class LongRequests:
    def __init__(self, application: Application) -> None:
        self.application = application
        self.child = Child()

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        with closing(Body(receive)) as body:
            waiting = await self._try(Attempt(), scope, body, send)
            try:
                while waiting:
                    async with waiting_lines.turn(waiting):
                        waiting = await self._try_again(waiting, scope, body, send)
            except Problem as problem:
                await refuse(problem, scope, send)

    async def _try(self, attempt: Attempt, scope: Any, body: Body, send: Send) -> Attempt | None:
        """Returns the attempt if it gave up its thread, and None if it has answered."""
        gave_up = False

        async def send_answer(message: Message) -> None:
            nonlocal gave_up
            if message["type"] == "http.response.start" and message["status"] == Busy.status:
                gave_up = attempt.line is not None and attempt.is_repeatable
            if not gave_up:
                await send(message)

        with long_work.attempting(attempt):
            await self.application(scope, body.reader(), send_answer)
        return attempt if gave_up else None

    async def _try_again(self, last: Attempt, scope: Any, body: Body, send: Send) -> Attempt | None:
        if await body.is_abandoned():
            # Nobody hears this. A client that gives up and asks again must not multiply the work.
            raise Busy
        if not body.is_whole:
            raise Unavailable("The server's disk is full.", code="disk_full")
        if last.line == Line.LOCK:
            return await self._try(Attempt(is_rerun=True), scope, body, send)
        await self.child.forward(scope, body.reader(is_last=True), send)
        return None


async def refuse(problem: Problem, scope: Any, send: Send) -> None:
    response = problem_response(problem)
    if b"text/html" in dict(scope["headers"]).get(b"accept", b""):
        page = render_to_string("500.html", {"problem": problem})
        response = HttpResponse(page, status=problem.status)
    headers = [(name.lower().encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": problem.status, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
