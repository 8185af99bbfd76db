"""Tokens."""

from datetime import datetime
from typing import NotRequired

from rest_framework import serializers
from typing_extensions import TypedDict

from agents import tokens
from agents.models import Token
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Many, Moment, Name, Paging, RoleName, SubjectId
from memory.api.paging import Page, page
from memory.api.schema import fill
from permissions.actor import Actor
from permissions.models import Scope


class TokenChangeInput(Input):
    name = Name(required=False, allow_blank=True)
    default_scope = Name(required=False, allow_null=True)
    writes_per_minute = serializers.IntegerField(
        min_value=1, max_value=10**9, required=False, allow_null=True
    )


class TokenInput(TokenChangeInput):
    agent = Name(required=False, help_text="A slug. Without it, a personal token.")
    for_me = serializers.BooleanField(required=False, help_text="The agent acts for you.")
    scopes = Many(child=Name(), required=False, allow_empty=False)
    role = RoleName(required=False)
    subject = SubjectId(help_text="Bind it to this end user.")
    expires_at = Moment(required=False)


class TokenShape(TypedDict):
    id: str
    name: str
    principal: str
    acting_for: str | None
    default_scope: str | None
    scopes: list[str] | None
    role: str | None
    subject: str | None
    # The one URL that accepts it, if OAuth issued it. Its client then renews `expires_at`.
    resource: str | None
    writes_per_minute: int | None
    expires_at: datetime | None
    last_used_at: datetime | None
    created_at: datetime
    # Shown once.
    token: NotRequired[str]


class TokenEndpoint(Endpoint):
    def reload(self, actor: Actor, id: str) -> TokenShape:
        return _present_all([tokens.get(actor, id)])[0]


class Tokens(TokenEndpoint):
    @operation("List tokens", query=Paging)
    def get(self, actor: Actor, query: Data) -> Page[TokenShape]:
        return page(tokens.visible(actor), query, _present_all)

    @operation("Issue a token", body=TokenInput, status=201)
    def post(self, actor: Actor, body: Data) -> TokenShape:
        return _present_issued(tokens.issue(actor=actor, **body))


class OneToken(TokenEndpoint):
    @operation("Read a token's settings")
    def get(self, actor: Actor, id: str) -> TokenShape:
        return self.reload(actor, id)

    @operation("Change a token's settings", body=TokenChangeInput)
    def patch(self, actor: Actor, id: str, body: Data) -> TokenShape:
        return _present_all([tokens.change(actor=actor, token_id=id, **body)])[0]

    @operation("Revoke a token", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        tokens.revoke(actor=actor, token_id=id)


class Rotate(TokenEndpoint):
    @operation("Replace a token's secret")
    def post(self, actor: Actor, id: str) -> TokenShape:
        return _present_issued(tokens.rotate(actor=actor, token_id=id))


def _present_issued(issued: tokens.Issued) -> TokenShape:
    return {**_present_all([issued.token])[0], "token": issued.secret}


def _present_all(rows: list[Token]) -> list[TokenShape]:
    scopes = Scope.objects.in_bulk({key for token in rows for key in token.scope_ids or ()})
    return [
        fill(
            TokenShape,
            token,
            acting_for=token.person.label if token.for_me else None,
            scopes=sorted(scopes[key].label for key in token.scope_ids or ()) or None,
        )
        for token in rows
    ]
