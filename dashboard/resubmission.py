"""Makes a form that is sent twice act once, and gives both requests the same answer.

Django masks the CSRF token afresh for each page, so the token and the fields together identify one
submission. The answer may hold a secret. It is stored encrypted under a key that is derived from
the submission, which only the browser keeps.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Callable

from cryptography.fernet import Fernet, InvalidToken
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

from lorecore.errors import Conflict
from memory.api import idempotency
from memory.models import Receipt

REPLAYED_FOR_SECONDS = 300
# Tells `drafts.js` that it can forget what was typed into the form.
ACCEPTED_COOKIE = "accepted"


def once(request: HttpRequest, run: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """A refusal is not remembered, so the same form can be tried again."""
    if not request.POST.get("csrfmiddlewaretoken"):
        return run()
    submission = _identify(request)
    name = _derive("name", submission).hex()
    cipher = Fernet(base64.urlsafe_b64encode(_derive("key", submission)))
    # Not a transaction: some actions commit in steps.
    with idempotency.one_at_a_time(f"form {name}") as is_ours:
        if not is_ours:
            raise Conflict("You have sent this form already, and it is still being worked on.")
        response: HttpResponseBase
        if receipt := Receipt.objects.filter(key_hash=name).first():
            response = _replay(request, receipt, cipher)
        else:
            response = run()
            if response.status_code >= 400 or not isinstance(response, HttpResponse):
                return response
            sealed = cipher.encrypt(_pack(request, response)).decode()
            Receipt.objects.create(key_hash=name, status=response.status_code, outline=sealed)
    response.set_cookie(ACCEPTED_COOKIE, "1", max_age=60, samesite="Lax")
    return response


def _identify(request: HttpRequest) -> str:
    files = []
    for name in request.FILES:
        for file in request.FILES.getlist(name):
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
            files.append((name, file.name, digest.hexdigest()))
    fields = sorted(request.POST.lists())
    return json.dumps([str(request.user.pk), request.get_full_path(), fields, files])


def _derive(purpose: str, submission: str) -> bytes:
    return salted_hmac(f"{__name__}.{purpose}", submission, algorithm="sha256").digest()


def _pack(request: HttpRequest, response: HttpResponse) -> bytes:
    said = _waiting_messages(request) if "Location" in response else []
    answer = {"headers": dict(response.headers), "body": response.text, "messages": said}
    return zlib.compress(json.dumps(answer).encode())


def _replay(request: HttpRequest, receipt: Receipt, cipher: Fernet) -> HttpResponse:
    try:
        packed = cipher.decrypt(str(receipt.outline), ttl=REPLAYED_FOR_SECONDS)
    except InvalidToken:
        messages.info(request, "You had sent this form before, so nothing was done this time.")
        return redirect(request.get_full_path())
    answer = json.loads(zlib.decompress(packed))
    # The browser may or may not have taken the first answer's cookie, which holds its messages.
    waiting = _waiting_messages(request)
    for level, text in answer["messages"]:
        if (level, text) not in waiting:
            messages.add_message(request, level, text)
    if address := answer["headers"].get("Location"):
        return HttpResponseRedirect(address)
    return HttpResponse(answer["body"], status=receipt.status, headers=answer["headers"])


def _waiting_messages(request: HttpRequest) -> list[tuple[int, str]]:
    storage = messages.get_messages(request)
    waiting = [(message.level, str(message)) for message in storage]
    storage.used = False  # type: ignore[union-attr]
    return waiting
