"""Memory that is tied to code: by files, by a failed command, and by what a repository has."""

from datetime import datetime
from typing import Literal

from rest_framework import serializers
from typing_extensions import TypedDict

from lorecore import limits
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Choice, Input, Many, Moment, Name, Text
from memory.api.notices import NoticeOptions, NoticesShape, delivery_of, present_notices
from memory.api.presenters import MemoryShape, present_memories
from memory.api.schema import fill
from memory.api.search_inputs import RepositoryName
from memory.context import files, lessons
from memory.context.files import DEFAULT_BUDGET, MOST_TIED
from memory.context.request import LARGEST_BUDGET, SMALLEST_BUDGET
from memory.models.files import TOOLS
from memory.notices.service import collect
from memory.write import staleness
from permissions.actor import Actor


class InScope(Input):
    scope = Name(required=False)


class TiedQuery(InScope):
    tool = Choice(TOOLS, required=False, help_text="Leave out what this tool loads by itself.")
    repository = RepositoryName()


class FilesInput(TiedQuery, NoticeOptions):
    files = Many(child=Text(), most=limits.FILES, help_text="Paths from the repository's root.")
    known = Many(
        child=serializers.UUIDField(),
        most=MOST_TIED,
        required=False,
        help_text="The ids of memories that you have been given already.",
    )
    budget = serializers.IntegerField(
        min_value=SMALLEST_BUDGET, max_value=LARGEST_BUDGET, default=DEFAULT_BUDGET
    )


class FailureInput(InScope, NoticeOptions):
    command = Text(required=False, allow_blank=True)
    output = Text(help_text="What it printed, or the part with the error.")


class Hash(serializers.RegexField):
    def __init__(self, **options: object) -> None:
        super().__init__("^[0-9a-f]{16,64}$", **options)  # type: ignore[arg-type]


class RepositoryQuery(InScope):
    repository = Hash(help_text="A hash that is the same in every clone of the repository.")


class ReportInput(RepositoryQuery):
    commit = Hash(help_text="The default branch's newest commit.")
    committed_at = Moment()
    after = Hash(required=False, help_text="The commit of `last_scan`.")
    present = Many(child=Hash(), most=staleness.MOST_REFERENCES, required=False)
    absent = Many(child=Hash(), most=staleness.MOST_REFERENCES, required=False)
    removed = Many(
        child=Hash(),
        most=staleness.MOST_REFERENCES,
        required=False,
        help_text="Those of `absent` that the commit `after` had.",
    )


class TiedShape(TypedDict):
    id: str
    version: int
    paths: list[str]


class TiedListShape(TypedDict):
    memories: list[TiedShape]


class HandedShape(NoticesShape):
    memories: list[MemoryShape]
    # How many more match. Ask again with these in `known` to get them.
    left_out: int
    trace: str | None


class LessonShape(NoticesShape):
    lesson: MemoryShape | None
    trace: str | None


class ReferenceShape(TypedDict):
    hash: str
    kind: Literal["glob", "file", "name"]
    text: str


class ScanShape(TypedDict):
    commit: str
    committed_at: datetime


class CitedShape(TypedDict):
    references: list[ReferenceShape]
    last_scan: ScanShape | None


class StaleShape(TypedDict):
    id: str
    url: str
    text: str
    gone: list[str]


class ReportedShape(TypedDict):
    stale: list[StaleShape]
    # How many are no longer stale.
    cleared: int


class Paths(Endpoint):
    @operation("List the paths of the memories that have any", query=TiedQuery)
    def get(self, actor: Actor, query: Data) -> TiedListShape:
        return {"memories": [fill(TiedShape, one) for one in files.tied(actor=actor, **query)]}


class FilesContext(Endpoint):
    reads_only = True

    @operation("Get the memories that are tied to some files", body=FilesInput)
    def post(self, actor: Actor, body: Data) -> HandedShape:
        delivery = delivery_of(self.request, body)
        memories, left_out, trace = files.for_files(actor=actor, **body)
        return {
            "memories": present_memories(actor, memories),
            "left_out": left_out,
            "trace": trace,
            "notices": present_notices(collect(actor=actor, delivery=delivery, served=memories)),
        }


class LessonContext(Endpoint):
    reads_only = True

    @operation("Get the lesson for a failed command, if there is one", body=FailureInput)
    def post(self, actor: Actor, body: Data) -> LessonShape:
        delivery = delivery_of(self.request, body)
        memory, trace = lessons.for_failure(actor=actor, **body)
        served = [memory] if memory else []
        return {
            "lesson": present_memories(actor, served)[0] if served else None,
            "trace": trace,
            "notices": present_notices(collect(actor=actor, delivery=delivery, served=served)),
        }


class CodeReferences(Endpoint):
    # The same report twice changes nothing.
    keeps_receipts = False

    @operation("List the files and names that a scope's memories cite", query=RepositoryQuery)
    def get(self, actor: Actor, query: Data) -> CitedShape:
        references, scan = staleness.cited(actor=actor, **query)
        return {
            "references": [fill(ReferenceShape, one) for one in references],
            "last_scan": fill(ScanShape, scan) if scan else None,
        }

    @operation("Report which of them a repository's default branch has", body=ReportInput)
    def post(self, actor: Actor, body: Data) -> ReportedShape:
        scope = body.pop("scope", None)
        stale, cleared = staleness.record(actor=actor, scope=scope, report=staleness.Report(**body))
        return {"stale": [fill(StaleShape, memory) for memory in stale], "cleared": len(cleared)}
