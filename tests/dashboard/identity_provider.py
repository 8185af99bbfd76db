"""A small OpenID Connect provider on loopback: discovery, codes with PKCE, and signed tokens."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID = "teamlore"
CLIENT_SECRET = "only-for-tests"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if address.path == "/.well-known/openid-configuration":
            ends = {
                f"{name}_endpoint": f"{provider.url}/{name}"
                for name in ("authorization", "token", "userinfo")
            }
            self.reply({"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **ends})
        elif address.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(provider.key.public_key(), as_dict=True)
            self.reply({"keys": [key | {"kid": "one"}]})
        elif address.path == "/authorization":
            asked, code = dict(parse_qsl(address.query)), secrets.token_hex()
            provider.challenges[code] = asked["code_challenge"]
            back = urlencode({"code": code, "state": asked["state"]})
            self.reply({}, 302, Location=f"{asked['redirect_uri']}?{back}")
        else:
            self.reply(provider.claims)

    def do_POST(self):
        provider = self.server
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        is_proved = provider.challenges.pop(sent["code"], None) == proof.decode().rstrip("=")
        if not is_proved or sent["client_secret"] != CLIENT_SECRET:
            self.reply({"error": "invalid_grant"}, 400)
            return
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 600}
        token = jwt.encode(claims | provider.claims, provider.key, "RS256", {"kid": "one"})
        self.reply({"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": token})

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def identity_provider():
    """Whoever comes to it is signed in as its `claims` say."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as provider:
        provider.url = f"http://127.0.0.1:{provider.server_port}"
        provider.key = rsa.generate_private_key(65537, 2048)
        provider.claims, provider.challenges = {}, {}
        threading.Thread(target=provider.serve_forever, args=[0.02], daemon=True).start()
        yield provider
        provider.shutdown()
