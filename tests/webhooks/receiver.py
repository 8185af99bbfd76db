"""A webhook and its stand-in endpoint, which checks signatures with the official library."""

import secrets

from standardwebhooks import Webhook

from tests.cast import BILLING, as_if_committed
from webhooks import sender


def send_all():
    """Do what beat and the workers would, in this process."""
    as_if_committed()
    for webhook in sender.due():
        sender.take_turn(webhook.id, seconds=120)
    as_if_committed()


class Receiver:
    def __init__(self, host, caller, **settings):
        self.host, self.caller = host, caller
        self.path = f"/services/{secrets.token_hex(8)}"
        self.answer(204)
        as_if_committed()
        made = caller.post("/webhooks", {"scope": BILLING, "url": host.url + self.path, **settings})
        self.id, self.secret = made["id"], made["secret"]
        self.route = f"/webhooks/{self.id}"
        self.seen = 0

    def answer(self, status, headers=None, body=b""):
        self.host.pages[self.path] = (status, headers or {}, body)

    @property
    def requests(self):
        return [request for request in self.host.requests if request.path == self.path]

    def take(self):
        """Send what is due, and return the verified bodies that are new."""
        send_all()
        new = self.requests[self.seen :]
        self.seen += len(new)
        return [Webhook(self.secret).verify(one.body, dict(one.headers)) for one in new]

    def texts(self):
        return [body["data"]["memory"]["text"] for body in self.take()]

    def log(self):
        return self.caller.get(f"{self.route}/deliveries?limit=200")["results"]

    def redeliver(self, delivery, **options):
        return self.caller.post(f"{self.route}/deliveries/{delivery['id']}/redeliver", **options)
