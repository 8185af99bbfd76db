"""Tags and filters. The settings make them available to every template."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django import template
from django.template.defaultfilters import date
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timesince import timesince, timeuntil

from dashboard import choices, markup
from lorecore.public_url import absolute_url
from memory.models import Claim, Document, Memory, Message, Trace
from permissions.models import Attributed, Link, Principal, Scope, Team

RELATIVE_WITHIN = timedelta(days=7)

register = template.Library()
register.filter("markdown", markup.as_html)
register.filter("with_code", markup.with_code)
register.filter("highlight", markup.highlight)
register.filter("scope_title", choices.scope_title)


@register.simple_tag
def icon(name: str) -> SafeString:
    sprite = static("vendor/lucide/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.filter
def when(moment: datetime | None) -> SafeString | str:
    if not moment:
        return "never"
    local, age = timezone.localtime(moment), timezone.now() - moment
    if abs(age) < timedelta(minutes=1):
        words = "just now"
    elif abs(age) > RELATIVE_WITHIN:
        words = date(local, "j M Y")
    elif age > timedelta():
        words = f"{timesince(moment, depth=1)} ago"
    else:
        words = f"in {timeuntil(moment, depth=1)}"
    exact = date(local, "j M Y, H:i T")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def member(who: Principal | Team | str) -> SafeString:
    """A holder, or a label such as `agent:triage`, as a name with an icon for its kind."""
    label = who if isinstance(who, str) else who.label
    kind, _, name = label.partition(":")
    if not isinstance(who, str):
        name = choices.holder_name(who)
    picture = {"person": "user", "agent": "bot", "team": "users", "job": "cog"}.get(kind, "link")
    return format_html(
        '<span class="member" title="{}">{}<span class="unseen">{} </span>{}</span>',
        label,
        icon(picture),
        kind if name else "",
        name or kind,
    )


@register.filter
def byline(row: Attributed | Trace) -> SafeString:
    is_job = not isinstance(row, Trace) and row.job
    author = member(row.author if row.author and not is_job else row.author_label)  # type: ignore[union-attr]
    return format_html("{} for {}", author, row.acting_for.slug) if row.acting_for else author


@register.filter
def claim_on(claims: dict[UUID, Claim] | None, memory: Memory) -> Claim | None:
    return claims.get(memory.id) if claims else None


@register.filter
def number(value: float | None) -> str:
    return f"{value or 0:,.0f}"


@register.filter
def percent(share: float | None) -> str:
    return f"{share or 0:.0%}"


@register.filter
def words(name: str) -> str:
    return str(name).replace("_", " ")


@register.filter
def local_address(url: str) -> str:
    """A browser may know the server by another name than its public one."""
    return url.removeprefix(absolute_url(""))


@register.simple_tag
def record_address(record: Memory | Message | Document) -> str:
    return local_address(record.url)


@register.simple_tag
def member_address(holder: Principal | Team) -> str:
    kind, _, slug = holder.label.partition(":")
    return reverse(kind, args=[slug])


@register.simple_tag(takes_context=True)
def scope_link(context: Any, scope: Scope) -> SafeString:
    """Someone who sees part of a scope through a link or a grant gets only its label."""
    if scope.id not in context["actor"].roles:
        return format_html("<span>{}</span>", scope.label)
    address = reverse("scope", args=[scope.label])
    return format_html('<a href="{}">{}</a>', address, choices.scope_title(scope))


@register.simple_tag(takes_context=True)
def link_title(context: Any, link: Link) -> str:
    """An offer can go to a project that is known only by its slug."""
    actor, target = context["actor"], link.target
    is_known = link.accepted_at or actor.is_org_admin or target.id in actor.roles
    return f"{link.source.name} → {target.name if is_known else target.slug}"


@register.simple_tag(takes_context=True)
def may_change(context: Any, memory: Memory) -> bool:
    return choices.may_change(context["actor"], memory)


@register.simple_tag(takes_context=True)
def current(context: Any, section: str) -> SafeString | str:
    is_here = section == getattr(context.get("page"), "section", None)
    return SafeString('aria-current="page"') if is_here else ""


@register.inclusion_tag("parts/button.html", takes_context=True)
def button(context: Any, do: str, label: str, **options: Any) -> dict[str, Any]:
    """A form with one button. Options that are not about its display become hidden fields."""
    display = {
        name: options.pop(name, "") for name in ("style", "confirm", "about", "key", "action")
    }
    token = context.get("csrf_token")
    return {"do": do, "label": label, "values": options, "csrf_token": token, **display}
