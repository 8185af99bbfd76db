"""Links between projects."""

from datetime import datetime

from django.db.models import Q
from rest_framework import serializers
from typing_extensions import TypedDict

from federation import links
from memory import access
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Many, Moment, Name, OneOrMany, Paging, VersionInput
from memory.api.paging import Page, each, page
from memory.api.presenters import MemoryShape, present_memories
from memory.api.schema import fill
from permissions import versions
from permissions.actor import Actor
from permissions.models import Link


class TermsInput(Input):
    kinds = Many(child=Name(), required=False, allow_null=True)
    expires_at = Moment(required=False, allow_null=True)


class TermsChangeInput(TermsInput, VersionInput):
    pass


class OfferInput(TermsInput):
    # Serializers have an attribute of this name, which their metaclass keeps apart from fields.
    source = Name()  # type: ignore[assignment]
    target = Name()


class LinkQuery(Paging):
    scope = Name(required=False)
    past = serializers.BooleanField(default=False, help_text="Also those that ended or expired.")


class PreviewQuery(Paging):
    source = Name()  # type: ignore[assignment]
    kinds = OneOrMany(child=Name(), required=False)


class LinkShape(TypedDict):
    id: str
    version: str
    state: str
    source: str
    target: str
    # None means every kind that a link can share.
    kinds: list[str] | None
    expires_at: datetime | None
    offered_by: str
    accepted_by: str | None
    accepted_at: datetime | None
    ended_at: datetime | None
    created_at: datetime


class PreviewShape(TypedDict):
    total: int
    by_kind: dict[str, int]
    results: list[MemoryShape]
    next: str | None


class LinkEndpoint(Endpoint):
    def reload(self, actor: Actor, id: str) -> LinkShape:
        return present_link(links.get(actor, id))


class Links(LinkEndpoint):
    @operation("List links and offers", query=LinkQuery)
    def get(self, actor: Actor, query: Data) -> Page[LinkShape]:
        rows = links.visible(actor)
        if "scope" in query:
            scope = access.get_scope(actor, query["scope"])
            rows = rows.filter(Q(source=scope) | Q(target=scope))
        if not query["past"]:
            rows = rows.filter(links.is_open())
        return page(rows, query, each(present_link))

    @operation("Offer a project's memory to another", body=OfferInput, status=201)
    def post(self, actor: Actor, body: Data) -> LinkShape:
        return present_link(links.offer(actor=actor, **body))


class OneLink(LinkEndpoint):
    @operation("Read a link")
    def get(self, actor: Actor, id: str) -> LinkShape:
        return present_link(links.get(actor, id))

    @operation("Narrow a link, or offer it again on wider terms", body=TermsChangeInput)
    def patch(self, actor: Actor, id: str, body: Data) -> LinkShape:
        return present_link(links.change(actor=actor, link_id=id, **body))

    @operation("End a link, or turn down an offer", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        links.end(actor=actor, link_id=id)


class AcceptLink(LinkEndpoint):
    @operation("Accept an offered link", body=VersionInput)
    def post(self, actor: Actor, id: str, body: Data) -> LinkShape:
        return present_link(links.accept(actor=actor, link_id=id, **body))


class PreviewOffer(Endpoint):
    @operation("Preview what a link would share, before offering it", query=PreviewQuery)
    def get(self, actor: Actor, query: Data) -> PreviewShape:
        preview = links.preview(actor=actor, source=query["source"], kinds=query.get("kinds"))
        return _present_preview(actor, preview, query)


class PreviewLink(Endpoint):
    @operation("List what a link shares, or would share once accepted", query=Paging)
    def get(self, actor: Actor, id: str, query: Data) -> PreviewShape:
        return _present_preview(actor, links.preview_link(actor=actor, link_id=id), query)


def present_link(link: Link) -> LinkShape:
    state = links.state(link)
    return fill(
        LinkShape,
        link,
        version=versions.of(link),
        state=state,
        ended_at=link.expires_at if state == "expired" else link.ended_at,
    )


def _present_preview(actor: Actor, preview: links.Preview, query: Data) -> PreviewShape:
    listed = page(preview.memories, query, lambda rows: present_memories(actor, rows))
    return {"total": sum(preview.by_kind.values()), "by_kind": preview.by_kind, **listed}
