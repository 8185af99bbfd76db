"""Tags for showing memories: who signs each, and what its badges mean."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard import hints
from dashboard.templatetags.dashboard import byline
from memory.access.authorship import rewrites
from memory.models import Memory

register = template.Library()


@register.simple_tag
def hint(name: str, table: str = "states") -> SafeString | str:
    """Attributes that make an element explain itself when it is pointed at, tapped or tabbed to."""
    text = (hints.REASONS if table == "reasons" else hints.STATES).get(name)
    return format_html(' tabindex="0" data-hint="{}"', text) if text else ""


@register.filter
def as_seen(memory: Memory) -> str:
    return f"{memory.id}:{memory.version}"


@register.simple_tag(takes_context=True)
def load_rewrites(context: Any, memories: Iterable[Memory]) -> str:
    """Call before a list, so that its signatures take one query in all."""
    _load(context["actor"], list(memories))
    return ""


@register.simple_tag(takes_context=True)
def signature(context: Any, memory: Memory) -> SafeString:
    cache = context["actor"].cache
    if memory.version > 1 and f"rewrite {memory.id}" not in cache:
        _load(context["actor"], [memory])
    if rewrite := cache.get(f"rewrite {memory.id}"):
        return format_html("{}, first written by {}", byline(rewrite), byline(memory))
    return byline(memory)


def _load(actor: Any, memories: list[Memory]) -> None:
    found = rewrites(actor, memories)
    actor.cache.update({f"rewrite {memory.id}": found.get(memory.id) for memory in memories})
