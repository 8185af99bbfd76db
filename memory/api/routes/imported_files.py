"""The files that `lore import` keeps memories in line with."""

from typing import Any, Literal, cast

from rest_framework import serializers
from typing_extensions import TypedDict

from lorecore import limits
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Choice, Input, Many, Moment, Name, Text
from memory.kinds import Kind
from memory.models.files import TOOLS
from memory.write.drafts import Draft
from memory.write.files.requests import EarlierMemory, ImportedFile, Statement
from memory.write.files.sync import imported_paths, sync_file
from permissions.actor import Actor

LONGEST_PATH = 4096
MOST_EARLIER_TEXTS = 8


class StatementInput(Input):
    line = serializers.IntegerField(min_value=1, max_value=10**9)
    text = Text()
    kind = Choice(Kind.values, required=False)
    reason = Text(required=False, allow_blank=True)
    alternatives = Many(child=Text(), required=False)
    body = Text(required=False, allow_blank=True)
    paths = Many(child=Text(), required=False)
    tags = Many(child=Text(), required=False)
    metadata = serializers.DictField(required=False)
    occurred_at = Moment(required=False)
    quote = Text(required=False, max_length=limits.TEXT, help_text="Its words without headings.")
    earlier_texts = Many(
        child=Text(max_length=limits.TEXT),
        most=MOST_EARLIER_TEXTS,
        required=False,
        help_text="If one of these was erased, it is left out.",
    )
    successor = Text(
        required=False, max_length=LONGEST_PATH, help_text="The file whose memory replaces it."
    )

    def validate(self, attrs: dict[str, Any]) -> Any:
        names = attrs.keys() & {"line", "quote", "earlier_texts", "successor"}
        own = {name: attrs.pop(name) for name in names}
        return Statement(draft=Draft(**attrs), **own)


class EarlierInput(Input):
    id = serializers.UUIDField()
    line = serializers.IntegerField(min_value=0)
    last_line = serializers.IntegerField(min_value=0)
    edited = serializers.BooleanField(default=False)

    def validate(self, attrs: dict[str, Any]) -> Any:
        return EarlierMemory(**attrs)


class RepositoryInput(Input):
    scope = Name(required=False)
    repository = Text(
        default="", allow_blank=True, max_length=LONGEST_PATH, help_text="The same in each clone."
    )


class FileInput(RepositoryInput):
    path = Text(max_length=LONGEST_PATH)
    url = Text(required=False, max_length=LONGEST_PATH, help_text="Its page on the web.")
    committed_at = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=10**11,
        help_text="When the checked-out commit was made, in Unix time. An older one is ignored.",
    )
    loaded_by = Many(child=Choice(TOOLS), required=False, help_text="Tools that read the file.")
    memories = Many(
        child=StatementInput(),
        most=limits.MEMORIES_PER_FILE,
        help_text="All that the file states. An empty list ends the file's memories.",
    )
    earlier = Many(
        child=EarlierInput(),
        most=limits.MEMORIES_PER_FILE,
        required=False,
        help_text="Memories that were made from these lines, and do not follow the file yet.",
    )

    def validate_url(self, url: str) -> str:
        if not url.startswith(("https://", "http://")):
            raise serializers.ValidationError("Give an http or https address.")
        return url


class LeftShape(TypedDict):
    id: str
    url: str
    text: str
    why: Literal["edited", "not_allowed"]


class FileChangesShape(TypedDict):
    added: int
    changed: int
    moved: int
    ended: int
    unchanged: int
    proposed: int
    outdated: bool
    left: list[LeftShape]


class PathsShape(TypedDict):
    paths: list[str]


class ImportedFiles(Endpoint):
    # Sending a file again changes nothing.
    keeps_receipts = False

    @operation("List the files that memories follow", query=RepositoryInput)
    def get(self, actor: Actor, query: Data) -> PathsShape:
        scope, repository = query.get("scope"), query["repository"]
        return {"paths": imported_paths(actor=actor, scope=scope, repository=repository)}

    @operation("Bring memories in line with a file", body=FileInput)
    def post(self, actor: Actor, body: Data) -> FileChangesShape:
        file = ImportedFile(statements=body.pop("memories"), **body)
        changes = sync_file(actor=actor, file=file)
        left = [
            {"id": str(memory.id), "url": memory.url, "text": memory.text, "why": why}
            for memory, why in changes.left
        ]
        return cast("FileChangesShape", vars(changes) | {"left": left})
