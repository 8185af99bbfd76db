"""What describes a tool."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from memory.api import text_replies
from memory.api.endpoints import Data
from memory.api.inputs import Input, Name, SubjectInput
from memory.models import Memory
from memory.notices.inbox import Delivery
from memory.notices.service import collect
from memory.write.browsing import open_record
from permissions.actor import Actor


@dataclass(frozen=True)
class Tool:
    description: str
    arguments: type[Input]
    run: Callable[[Actor, Data], str]
    reads_only: bool = False
    # Accepted, but not offered: a model seldom needs them, and would pay for them at every turn.
    unlisted: Collection[str] = ()


class OneMemory(SubjectInput):
    id = Name()


def after_notices(actor: Actor, text: str, served: Iterable[Memory] = ()) -> str:
    """`served` has the memories that the reply hands over, so that changes to them are told."""
    return text_replies.with_notices(collect(actor=actor, delivery=Delivery(), served=served), text)


def about_memory(actor: Actor, arguments: Data) -> Actor:
    """Rename `id` as the write functions know it, and return an actor for that memory."""
    arguments["memory_id"] = arguments.pop("id")
    return open_record(actor, Memory, arguments["memory_id"])


def on_memory(
    description: str,
    fields: type[Input],
    write: Callable[..., Memory],
    verb: str,
    unlisted: Collection[str] = (),
) -> Tool:
    """A tool that takes a memory's id with these fields, and calls one write function on it."""

    def run(actor: Actor, arguments: Data) -> str:
        actor = about_memory(actor, arguments)
        return after_notices(
            actor, text_replies.changed(actor, verb, write(actor=actor, **arguments))
        )

    return Tool(description, type("Arguments", (OneMemory, fields), {}), run, unlisted=unlisted)
