"""Browsing a scope by time, by entity and by source."""

from collections import Counter
from itertools import combinations

from django import forms
from django.db.models import Q, QuerySet

from dashboard import graph_layout
from dashboard.choices import KINDS, all_members
from dashboard.forms import Day, Form, Line, Select
from dashboard.pages import Context
from dashboard.views.memories import RELATED
from dashboard.views.scopes import ScopePage
from lorecore import limits
from lorecore.errors import NotFound
from memory import access
from memory.access import transcripts
from memory.capture.careful import readings
from memory.models import Conversation, Memory, Status
from memory.models.memories import in_force
from memory.search import graph
from memory.text.entities import entity_key, entity_names
from permissions.actor import Actor
from permissions.names import split_principal

MOST_NODES = 24
ENTITIES_A_PAGE = 120
# A memory that names more entities than this says little about any pair of them.
MOST_NAMED_TOGETHER = 4


class TimelineForm(Form):
    kind = forms.ChoiceField(choices=[("", "Any"), *KINDS], required=False)
    since = Day("From")
    until = Day("To", end=True)


class ConversationForm(Form):
    words = Line("Contains", required=False, max_length=limits.TITLE)
    who = Select(all_members, blank="Anyone", required=False)
    since = Day("From")
    until = Day("To", end=True)

    def apply(self, actor: Actor, rows: QuerySet[Conversation]) -> QuerySet[Conversation]:
        if self.errors:
            return rows.none()
        chosen = self.cleaned_data
        if chosen["who"]:
            kind, slug = split_principal(chosen["who"])
            rows = rows.filter(
                Q(author__kind=kind, author__slug=slug) | Q(person__kind=kind, person__slug=slug)
            )
        bounds = {"updated_at__gte": chosen["since"], "created_at__lte": chosen["until"]}
        rows = rows.filter(**{name: at for name, at in bounds.items() if at})
        return transcripts.containing(actor, rows, chosen["words"]) if chosen["words"] else rows


class EntityForm(Form):
    name = Line("Find an entity", required=False)


class EntityGraph:
    """The entities that some memories name, and the edges between them."""

    def __init__(self, memories: QuerySet[Memory]) -> None:
        self.counts: Counter[str] = Counter()
        self.names: dict[str, str] = {}
        self.edges: dict[tuple[str, str], str] = {}
        together: set[tuple[str, str]] = set()
        named = memories.exclude(entity_keys=[]).order_by("created_at", "id")
        for keys, entities, relation in named.values_list("entity_keys", "entities", "relation"):
            self.counts.update(keys)
            if not self.names.keys() >= set(keys):
                self.names |= {entity_key(name): name for name in entity_names(entities, relation)}
            if relation:
                ends = entity_key(relation["subject"]), entity_key(relation["object"])
                self.edges[ends] = relation["predicate"]
            if len(keys) <= MOST_NAMED_TOGETHER:
                together.update(combinations(keys, 2))
        for pair in sorted(together):
            if pair[::-1] not in self.edges:
                self.edges.setdefault(pair, "")

    def layout(self) -> graph_layout.Layout | None:
        """Lay out the most often named entities that have an edge."""
        edges = {pair: label for pair, label in self.edges.items() if pair[0] != pair[1]}
        connected = {key for pair in edges for key in pair} & self.counts.keys()
        keys = [key for key, _ in self.counts.most_common() if key in connected][:MOST_NODES]
        names = {key: self.names[key] for key in keys}
        return graph_layout.lay_out(names, edges) if len(names) > 1 else None


class Timeline(ScopePage):
    template = "scopes/timeline.html"
    tab = "timeline"

    def context(self) -> Context:
        form = self.filters(TimelineForm)
        lookups = {"kind": "kind", "since": "occurred_at__gte", "until": "occurred_at__lte"}
        chosen = {lookups[name]: value for name, value in form.cleaned_data.items() if value}
        once_true = [Status.ACTIVE, Status.SUPERSEDED, Status.RESOLVED]
        rows = self.own_memories.filter(status__in=once_true, **chosen).select_related(*RELATED)
        return {"filters": form, "shown": self.paged(rows.order_by("-occurred_at", "id"))}


class Entities(ScopePage):
    template = "scopes/entities.html"
    tab = "entities"

    def context(self) -> Context:
        scope_filter = access.scope_filter(self.actor, [self.scope.label])
        entities = EntityGraph(access.memories(self.actor, scope_filter).filter(in_force()))
        form = self.filters(EntityForm)
        wanted = entity_key(form.cleaned_data.get("name", ""))
        rows = [
            (entities.names[key], count)
            for key, count in entities.counts.most_common()
            if wanted in key
        ]
        return {
            "filters": form,
            "graph": entities.layout(),
            "total": len(entities.counts),
            "shown": self.paged(rows, ENTITIES_A_PAGE),
        }


class Entity(ScopePage):
    """The name is in the query, since a browser would rewrite one such as `../a` in a path."""

    template = "scopes/entity.html"
    tab = "entities"

    def context(self) -> Context:
        name = self.filters(EntityForm).cleaned_data.get("name", "")
        about = graph.memories_about(
            self.actor, access.scope_filter(self.actor, [self.scope.label]), name
        )
        entities, key = EntityGraph(about), entity_key(name)
        if key not in entities.counts:
            raise NotFound("There is no such entity.")
        return {
            "key": key,
            "name": entities.names[key],
            "graph": entities.layout(),
            "shown": self.paged(about.select_related(*RELATED).order_by("-occurred_at", "id")),
        }


class Conversations(ScopePage):
    template = "scopes/conversations.html"
    tab = "conversations"

    def context(self) -> Context:
        rows = access.conversations(self.actor).filter(scope=self.scope).select_related(*RELATED)
        form = self.filters(ConversationForm)
        rows = form.apply(self.actor, rows)
        waiting = readings.waiting(self.actor, rows)
        only_waiting = "waiting" in self.request.GET
        shown = self.paged((waiting if only_waiting else rows).order_by("-updated_at", "id"))
        return {
            "filters": form,
            "shown": shown,
            "conversations": transcripts.with_titles(self.actor, list(shown)),
            "waiting": readings.waiting_turns(self.actor, list(shown)),
            "waiting_count": waiting.count(),
            "only_waiting": only_waiting,
        }
