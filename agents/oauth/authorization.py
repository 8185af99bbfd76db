"""The authorization endpoint, for the consent page to call."""

from collections.abc import Sequence
from functools import partial

from authlib.oauth2 import OAuth2Error
from django.http import HttpRequest

from agents.oauth import clients, consent, discovery
from agents.oauth.server import Request, authorization_server
from lorecore.errors import Invalid
from permissions.actor import Actor
from permissions.roles import Role


class InvalidAuthorization(Invalid):
    """`back` is the client's address with this error, or empty if it has no verified one."""

    def __init__(self, error: OAuth2Error) -> None:
        super().__init__(error.description or "The request is malformed.", code=error.error)
        response = authorization_server().handle_error_response(None, error)
        self.back: str = response.get("Location", "")


class Authorization:
    """The checked request in a page's query string. Each answer is an address at the client."""

    def __init__(self, actor: Actor, request: HttpRequest) -> None:
        person = actor.require_person("connect a client")
        discovery.require_available()
        self.actor = actor
        try:
            asked = Request(request, request.GET)
            clients.load_document(asked.payload.client_id or "", person=person)
            self.grant = authorization_server().get_consent_grant(asked, end_user=person)
        except OAuth2Error as error:
            raise InvalidAuthorization(error) from None
        self.request = consent.ConsentRequest(
            client=asked.client.row,
            redirect_uri=str(self.grant.redirect_uri),
            names_redirect_uri=bool(asked.payload.redirect_uri),
            code_challenge=asked.form["code_challenge"],
        )

    def allow(self, *, scopes: Sequence[str], role: Role) -> str:
        return self._answer(
            partial(consent.give, actor=self.actor, request=self.request, scopes=scopes, role=role)
        )

    def deny(self) -> str:
        return self._answer(None)

    def _answer(self, give: partial[None] | None) -> str:
        response = authorization_server().create_authorization_response(
            self.grant.request, grant_user=give, grant=self.grant
        )
        if "Location" not in response:
            raise Invalid(
                "The client's registration has just changed. Start again from the client."
            )
        return response["Location"]
