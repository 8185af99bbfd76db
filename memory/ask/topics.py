"""Which records are about a name or a topic, and which of them tell the most."""

import re
from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Q

from memory import access
from memory.ask.candidates import best_excerpt, missing_terms
from memory.ask.question import Question
from memory.ask.synonyms import swaps
from memory.kinds import SUMMARY_KINDS, Kind
from memory.search.entries import searched_text
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.terms import terms
from permissions.actor import Actor
from permissions.models import Principal

# This close in meaning, a record is about a topic even in other words.
SAME_TOPIC = 0.45
DEFINES = r"{name}\W*(\w+ )?(is|are|was) (a|an|the|our)\b|\b(called|named|is|is our) {name}"
MOST_PASSAGES = 2


def is_about(hit: Hit, question: Question, wanted: Collection[str]) -> bool:
    words = _words(hit)
    missing = missing_terms(wanted, words)
    if missing & (question.names | question.modifiers):
        return False
    missing.difference_update(
        *(terms(swap.asked) for swap in swaps(question.topic, missing, words))
    )
    return not missing or (hit.similarity >= SAME_TOPIC and len(missing) < len(wanted))


def most_telling(name: str, hits: Sequence[Hit]) -> list[Hit]:
    """Those that hold the whole name: first what says what it is, then what matters most."""
    wanted = set(terms(name))
    about = [hit for hit in hits if wanted <= set(terms(_words(hit)))]
    definition = re.compile(DEFINES.format(name=re.escape(name)), re.IGNORECASE)
    opening = re.compile(rf"(the )?{re.escape(name)}\b", re.IGNORECASE)

    def weight(hit: Hit) -> float:
        memory = hit.record
        is_fact = memory.kind == Kind.FACT
        return (
            is_fact
            * (1.0 * bool(definition.search(memory.text)) + 0.3 * bool(opening.match(hit.text)))
            + 0.5 * memory.pinned
            + 0.5 * (wanted <= set(terms(memory.text)))
            - 0.5 * (memory.kind in SUMMARY_KINDS)
            + 0.5 * memory.importance
            + hit.similarity
        )

    memories = sorted((hit for hit in about if hit.source == MEMORY), key=weight, reverse=True)
    # What was only said or written somewhere is told if little has been remembered.
    passages = [
        hit for hit in about if hit.source != MEMORY and best_excerpt(hit.passage, wanted)[1]
    ]
    return memories + passages[: max(MOST_PASSAGES - len(memories), 0)]


def authors_named(
    actor: Actor, scope_filter: access.ScopeFilter | None, among: Q, question: Question
) -> tuple[list[UUID], set[str]]:
    """The writers of these memories whom the question names, and the rest of its terms."""
    memories = access.memories(actor, scope_filter).filter(among)
    writers = Q(id__in=memories.values("author")) | Q(id__in=memories.values("acting_for"))
    # An agent is often named after its project, and then the name is the topic.
    people = Principal.objects.filter(writers, kind=Principal.Kind.PERSON)
    asked, named = set(question.terms), {}
    for key, slug, name in people.values_list("id", "slug", "name"):
        if shared := asked & set(terms(f"{slug} {name}")):
            named[key] = shared
    return list(named), asked.difference(*named.values())


def _words(hit: Hit) -> str:
    if hit.source != MEMORY:
        return hit.passage
    memory = hit.record
    return "\n".join([searched_text(memory), memory.topic, *memory.entities, *memory.tags])
