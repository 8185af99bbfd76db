"""Authlib's authorization server, over Teamlore's clients and connections."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from authlib.oauth2 import OAuth2Error, rfc6749, rfc7009, rfc7636, rfc9207
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.utils.crypto import constant_time_compare

from agents.models import OAuthClient, OAuthConnection
from agents.oauth import clients, connections, discovery, redirects
from lorecore import secrets
from lorecore.errors import Invalid
from lorecore.public_url import absolute_url

LONGEST_PARAMETER = 4_000


class Request(rfc6749.OAuth2Request):
    """Its address comes from the settings, since behind a TLS proxy the request is plain HTTP."""

    def __init__(self, request: HttpRequest, parameters: QueryDict) -> None:
        super().__init__(request.method or "", absolute_url(request.path), headers=request.headers)
        self.resources = [url for url in parameters.getlist("resource") if url]
        if any(len(values) > 1 for name, values in parameters.lists() if name != "resource"):
            raise rfc6749.InvalidRequestError("A parameter was sent more than once.")
        if any(len(str(value)) > LONGEST_PARAMETER for value in parameters.values()):
            raise rfc6749.InvalidRequestError(
                f"A parameter is over {LONGEST_PARAMETER} characters."
            )
        # There is one scope, and it is granted whichever a client asks for (RFC 6749, 3.3).
        self.payload = BasicOAuth2Payload(parameters.dict() | {"scope": discovery.SCOPE})

    @property
    def form(self) -> Any:
        return self.payload.data

    def check_resource(self) -> None:
        """RFC 8707. With no `resource`, the token is for the MCP server all the same."""
        if not all(map(discovery.names_this_resource, self.resources)):
            advice = "The resource must be this server's MCP address."
            raise OAuth2Error(advice, error="invalid_target")


@dataclass
class Client(rfc6749.ClientMixin):
    row: OAuthClient

    def get_client_id(self) -> str:
        return self.row.id

    def get_default_redirect_uri(self) -> str | None:
        return self.row.redirect_uris[0] if len(self.row.redirect_uris) == 1 else None

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirects.matches(redirect_uri, known) for known in self.row.redirect_uris)

    def get_allowed_scope(self, scope: str | None) -> str:
        return discovery.SCOPE

    def check_client_secret(self, client_secret: str) -> bool:
        return constant_time_compare(secrets.hash_of(client_secret), self.row.secret_hash)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (not self.row.secret_hash)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in discovery.GRANT_TYPES


@dataclass
class Credential(rfc6749.AuthorizationCodeMixin, rfc6749.TokenMixin):
    """A connection that was found by its code or one of its tokens. It is also Authlib's `user`."""

    connection: OAuthConnection

    @classmethod
    def of(cls, connection: OAuthConnection | None) -> "Credential | None":
        return cls(connection) if connection else None

    def check_client(self, client: Client) -> bool:
        return self.connection.client_id == client.row.id

    def get_redirect_uri(self) -> str:
        return self.connection.redirect_uri

    def get_scope(self) -> str:
        return discovery.SCOPE


class CodeGrant(rfc6749.AuthorizationCodeGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = discovery.AUTH_METHODS
    request: Request

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        self.request.check_resource()
        super().validate_authorization_request_payload(redirect_uri)

    def save_authorization_code(self, code: str, request: rfc6749.OAuth2Request) -> None:
        """The consent page passes, as the `user`, the function that stores its consent."""
        request.user(code=code)

    def query_authorization_code(self, code: str, client: Client) -> Credential | None:
        found = Credential.of(connections.by_code(code))
        return found if found and found.check_client(client) else None

    def authenticate_user(self, authorization_code: Credential) -> Credential:
        self.request.check_resource()
        try:
            connections.spend_code(authorization_code.connection)
        except Invalid as refusal:
            raise rfc6749.InvalidGrantError(refusal.detail) from None
        return authorization_code

    def delete_authorization_code(self, authorization_code: Credential) -> None:
        """It stays, marked as used, so that a second use is recognised."""


class RefreshGrant(rfc6749.RefreshTokenGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = discovery.AUTH_METHODS
    request: Request

    def authenticate_refresh_token(self, refresh_token: str) -> Credential | None:
        return Credential.of(connections.by_refresh_token(refresh_token))

    def authenticate_user(self, refresh_token: Credential) -> Credential:
        self.request.check_resource()
        secret = self.request.form["refresh_token"]
        try:
            connections.spend_refresh_token(refresh_token.connection, secret)
        except Invalid as refusal:
            raise rfc6749.InvalidGrantError(refusal.detail) from None
        return refresh_token

    def revoke_old_credential(self, refresh_token: Credential) -> None:
        """`authenticate_user` has spent it."""


class Revocation(rfc7009.RevocationEndpoint):
    def query_token(self, token_string: str, token_type_hint: str) -> Credential | None:
        if token_type_hint == "refresh_token":
            return Credential.of(connections.by_refresh_token(token_string))
        return Credential.of(connections.by_access_token(token_string))

    def revoke_token(self, token: Credential, request: rfc6749.OAuth2Request) -> None:
        connections.end(token.connection.token)


class RequiredS256(rfc7636.CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: rfc6749.OAuth2Request) -> bool:
        return True

    def get_authorization_code_challenge(self, authorization_code: Credential) -> str:
        return authorization_code.connection.code_challenge

    def get_authorization_code_challenge_method(self, authorization_code: Credential) -> str:
        return "S256"


class Issuer(rfc9207.IssuerParameter):
    def get_issuer(self) -> str:
        return discovery.issuer()


class Server(rfc6749.AuthorizationServer):
    def query_client(self, client_id: str) -> Client | None:
        row = clients.find(client_id)
        return Client(row) if row else None

    def save_token(self, token: dict[str, Any], request: rfc6749.OAuth2Request) -> None:
        """The generator has stored the hashes."""

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Nothing listens."""

    def create_oauth2_request(self, request: Request) -> Request:
        return request

    def handle_response(
        self, status: int | None, body: dict[str, Any] | str | None, headers: list[tuple[str, str]]
    ) -> HttpResponse:
        response = JsonResponse(body, status=status) if body != "" else HttpResponse(status=status)
        for name, value in headers:
            response[name] = value
        return response


@cache
def authorization_server() -> Server:
    server = Server()
    server.register_grant(CodeGrant, [RequiredS256()])
    server.register_grant(RefreshGrant)
    server.register_endpoint(Revocation)
    server.register_extension(Issuer())
    server.register_token_generator("default", _generate_token)
    return server


def _generate_token(*, user: Credential, **_: Any) -> dict[str, Any]:
    return connections.issue_secrets(user.connection)
