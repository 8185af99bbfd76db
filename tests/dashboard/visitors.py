"""A browser without scripts, in this process."""

import html
import re

from django.test import Client

from tests.cast import as_if_committed


class Visitor:
    def __init__(self, caller=None):
        self.client = Client(headers={"Host": "localhost"})
        if caller:
            self.client.force_login(caller.actor.principal)

    def get(self, path, *, status=200, **options):
        return _checked(self.client.get(path, follow=True, **options), status)

    def post(self, path, *, status=200, **fields):
        return _checked(self.client.post(path, fields, follow=True), status)

    def read(self, path, **options):
        return words(self.get(path, **options))

    def do(self, path, do, **fields):
        """Press a button, and read the page that follows."""
        return words(self.post(path, do=do, **fields))

    def agree(self, path, do, **fields):
        """Press a button, agree to the question that follows, and read both pages."""
        asked = self.post(path, do=do, **fields)
        agreed = asked.context["asked"].fingerprint
        return words(asked), self.do(path, do, agreed=agreed, **fields)

    @property
    def is_signed_in(self):
        return not self.client.get("/").get("Location", "").startswith("/accounts/login/")


def words(response):
    """What a person would read, on one line."""
    markup = re.sub(r"</?(mark|ins|del|strong|em|code)>", "", response.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def _checked(response, status):
    as_if_committed()
    assert response.status_code == status, words(response)[-1500:]
    return response
