"""Routes that name one record in their path, and so may be about that record's subject."""

from memory import access
from memory.api.endpoints import SubjectEndpoint
from memory.models import Conversation, Document, Memory
from memory.write.browsing import open_record
from permissions.actor import Actor


class OneMemoryEndpoint(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return open_record(actor, Memory, path["id"])


class OneDocumentEndpoint(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return open_record(actor, Document, path["id"])


class OneConversationEndpoint(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return open_record(access.about_conversation(actor, path["key"]), Conversation, path["key"])
