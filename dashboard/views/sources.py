"""A conversation, word for word."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Q
from django.db.models.functions import Length, Substr
from django.template.defaultfilters import pluralize
from django.urls import reverse

from dashboard.forms import Form
from dashboard.pages import Context, Outcome, Page, action
from memory import access
from memory.access import transcripts, withheld
from memory.capture.careful import readings
from memory.models import Status
from memory.models.memories import made_by_upkeep
from memory.write.erasure import erase
from permissions.names import as_ids
from permissions.roles import Role

MESSAGES_A_PAGE = 100
# A message is cut to this length, unless the URL names it.
SHOWN_CHARACTERS = 4_000


class MessageCountForm(Form):
    message_count = forms.IntegerField(required=False, widget=forms.HiddenInput)


class ConversationPage(Page):
    template = "sources/conversation.html"

    def load(self, id: str) -> None:
        self.conversation = access.get_conversation(self.actor, id)
        self.section = self.conversation.scope.label

    def context(self) -> Context:
        conversation = self.conversation
        messages = access.messages(self.actor).filter(conversation=conversation)
        wanted = messages.filter(id__in=as_ids(self.request.GET.get("message", ""))).first()
        number = self.request.GET.get("page")
        if wanted and not number:
            earlier = messages.filter(position__lt=wanted.position).count()
            number = str(earlier // MESSAGES_A_PAGE + 1)
        shortened = messages.defer("content").annotate(
            opening=Substr("content", 1, SHOWN_CHARACTERS), length=Length("content")
        )
        shown = Paginator(shortened.order_by("position"), MESSAGES_A_PAGE).get_page(number)
        turns: list[Any] = list(shown)
        hidden = withheld.hidden_from(self.actor, withheld.spans_in(one.id for one in turns))
        for message in turns:
            message.opening = withheld.masked(message.opening, hidden.get(message.id, ()))
        cited = access.citations(self.actor).filter(message__in=[message.id for message in turns])
        cited = cited.exclude(memory__status=Status.ERASED)
        captured: dict = {}
        for citation in cited.select_related("memory").order_by("id"):
            captured.setdefault(citation.message_id, {})[citation.memory_id] = citation.memory
        is_own = self.person.id in (conversation.author_id, conversation.person_id)
        return {
            "conversation": conversation,
            "title": transcripts.with_titles(self.actor, [conversation])[0][1],
            "shown": shown,
            "waiting": readings.waiting_turns(self.actor, [conversation]),
            "turns": [(message, captured.get(message.id, {}).values()) for message in turns],
            "wanted": wanted and withheld.as_transcript(self.actor, [wanted])[0],
            "shown_characters": SHOWN_CHARACTERS,
            "may_erase": is_own or self.actor.role_on(conversation.scope) == Role.ADMIN,
            "erasing": self._erasing(shown.paginator.count),
        }

    @action(MessageCountForm)
    def erase(self, **seen: int | None) -> Outcome:
        erase.erase_conversation(actor=self.actor, key_or_id=self.conversation.id, **seen)
        scope = reverse("scope", args=[self.conversation.scope.label])
        return self.done("The conversation was erased.", to=scope)

    def _erasing(self, count: int) -> str:
        cited = access.citations(self.actor).filter(message__conversation=self.conversation)
        taken = access.memories(self.actor).filter(id__in=cited.values("memory"))
        staying = taken.exclude(made_by_upkeep() | Q(status=Status.ERASED)).count()
        return (
            f"Erase this conversation for good: {count:,} message{pluralize(count)}, and the "
            f"episodes and checkpoints made from it? Of the memories that you see, {staying:,} "
            "came from it and will stay."
        )
