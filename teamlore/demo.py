"""A small fictional team for `serve --demo`, created through the ordinary write functions."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents import identities
from federation import links
from memory.context.request import ContextRequest
from memory.context.service import build_context
from memory.models import Memory
from memory.write import feedback
from memory.write.conversations import MessageDraft, add_messages
from memory.write.documents import add_document
from memory.write.drafts import Draft
from memory.write.remember import remember
from permissions import grants, people, projects, teams
from permissions.actor import Actor
from permissions.models import Organisation
from permissions.roles import Role

ORGANISATION = Organisation.DEMO["slug"]
ADMIN = "hatter"
SHOP = "project:tea-shop"
GARDEN = "project:croquet-app"

RELATION = ("subject", "predicate", "object")
STANDUP = [
    ("user", "Checkout fell over again at six o'clock, when everyone orders at once."),
    ("assistant", "I could put the orders in a queue and confirm them by email later."),
    ("user", "No, let's not do that. Customers need to see the confirmation straight away."),
    ("assistant", "Then I will add a connection pool in front of the orders database."),
    ("user", "Yes, go ahead with that."),
]
RUNBOOK = """# When checkout is down

Look at the pool first: `orders_pool_waiting` above 20 means that it is exhausted.

Roll back with `ship rollback tea-shop`. It takes about two minutes, and keeps every order.

Tell the shop floor before you restart anything between five and seven."""

# Days ago, and what was learnt.
FACTS = [
    (80, "Stock levels come from the warehouse's feed every 15 minutes.", ["Stock", "Warehouse"]),
    (66, "Prices are stored in pence, as integers.", ["Orders"]),
    (52, "The payments gateway allows 25 requests a second.", ["Payments"]),
    (38, "Gift boxes are packed by hand, so they ship a day later.", ["Gift boxes", "Warehouse"]),
    (10, "Loose-leaf tea is sold by the 50 g, and bags by the box.", ["Stock"]),
    (400, "The staging server is called teapot.", []),
    (700, "The spring catalogue is waiting for photographs.", []),
]


def load() -> None:
    founder = people.create_organisation(
        **Organisation.DEMO, username=ADMIN, email="hatter@wonderland.example"
    )
    hatter = Actor.of(founder)
    hare = Actor.of(people.add(actor=hatter, username="hare", email="hare@wonderland.example"))
    people.add(actor=hatter, username="dormouse", email="dormouse@wonderland.example")
    teams.create(actor=hatter, slug="engineers", members=["person:hatter", "person:hare"])
    projects.create(actor=hatter, slug="tea-shop", name="Tea shop")
    projects.create(actor=hatter, slug="croquet-app", name="Croquet app", policy="fast")
    coder = Actor.of(identities.create(actor=hatter, slug="coder"), acting_for=founder)
    scout = Actor.of(identities.create(actor=hatter, slug="scout"))
    for principal, role, scope in (
        ("team:engineers", Role.WRITER, SHOP),
        ("team:engineers", Role.WRITER, GARDEN),
        ("person:dormouse", Role.READER, SHOP),
        ("agent:coder", Role.WRITER, SHOP),
        ("agent:scout", Role.CONTRIBUTOR, SHOP),
    ):
        grants.grant(actor=hatter, principal=principal, role=role, scope=scope)
    _write_rules(hatter, hare)
    _write_work(hatter, hare, coder, scout)
    _write_background(hatter, hare, coder)
    links.accept(actor=hatter, link_id=links.offer(actor=hatter, source=GARDEN, target=SHOP).id)
    messages = [MessageDraft(role=role, content=content) for role, content in STANDUP]
    add_messages(actor=coder, key="checkout-outage", scope=SHOP, messages=messages, shared=True)
    add_document(actor=hare, scope=SHOP, title="Checkout runbook", text=RUNBOOK)
    request = ContextRequest(scope=SHOP, task="Make checkout faster", budget=500)
    build_context(actor=coder, request=request)


def _write(actor: Actor, days_ago: int, kind: str, text: str, **fields: Any) -> Memory:
    occurred_at = timezone.now() - timedelta(days=days_ago)
    draft = Draft(**{"scope": SHOP, **fields}, kind=kind, text=text, occurred_at=occurred_at)
    return remember(actor=actor, draft=draft).memory


def _write_rules(hatter: Actor, hare: Actor) -> None:
    _write(hatter, 90, "constraint", "Customer addresses never leave the EU.", scope="org")
    _write(
        hatter,
        60,
        "constraint",
        "Never write to the production database by hand.",
        reason="Every change goes through a migration, so that it can be rolled back.",
        pinned=True,
    )
    _write(
        hare,
        6,
        "rejection",
        "Do not move the orders to MongoDB.",
        reason="Refunds need transactions across orders and stock.",
        entities=["Orders", "MongoDB"],
    )
    _write(hatter, 45, "preference", "Write dates as 2031-05-04.", scope=f"person:{ADMIN}")
    _write(
        hare,
        12,
        "rejection",
        "No push notifications for match invitations.",
        reason="Players uninstalled the app over them.",
        scope=GARDEN,
    )


def _write_work(hatter: Actor, hare: Actor, coder: Actor, scout: Actor) -> None:
    outage = _write(
        hare,
        20,
        "fact",
        "Checkout was down for 40 minutes when the orders database ran out of connections.",
        entities=["Checkout", "Orders"],
    )
    _write(
        hatter,
        18,
        "decision",
        "Deploys to the shop stop between five and seven in the evening.",
        reason="Half of the day's orders arrive at tea time.",
        alternatives=["Blue-green deploys", "A maintenance page"],
        caused_by=[outage.id],
        entities=["Checkout"],
    )
    _write(hatter, 30, "fact", "The loyalty card launches in March.", key="loyalty-launch")
    _write(hatter, 3, "fact", "The loyalty card launches in May.", key="loyalty-launch")
    for text, *relation in (
        (
            "Checkout saves each basket through the Orders service.",
            "Checkout",
            "writes to",
            "Orders",
        ),
        (
            "Cards are charged by Payments, which Checkout calls last.",
            "Checkout",
            "calls",
            "Payments",
        ),
        ("A refund goes back to the card that paid.", "Refunds", "go through", "Payments"),
        ("Tea is reserved in Stock as soon as it is ordered.", "Orders", "reserve", "Stock"),
    ):
        _write(coder, 25, "fact", text, relation=dict(zip(RELATION, relation, strict=True)))
    due_at = timezone.now() + timedelta(days=9)
    _write(hare, 4, "task", "Renew the certificate for the payments gateway.", due_at=due_at)
    _write(hare, 2, "question", "Do gift boxes count towards loyalty points?")
    _write(
        hare,
        15,
        "skill",
        "Roll back a bad deploy of the shop.",
        body="1. Run `ship rollback tea-shop`.\n2. Wait for `/health` to answer.",
    )
    _write(scout, 1, "fact", "The image service seems to time out on photos over 8 MB.")


def _write_background(hatter: Actor, hare: Actor, coder: Actor) -> None:
    facts = [_write(hare, ago, "fact", text, entities=names) for ago, text, names in FACTS]
    for fact, times in zip(facts, (2, 5, 3), strict=False):
        for _ in range(times):
            feedback.give(actor=coder, memory_id=fact.id, signal="useful")
    _write(
        coder,
        8,
        "decision",
        "Product photos are resized once, when they are uploaded.",
        reason="Resizing them on demand made the catalogue slow.",
        entities=["Catalogue"],
    )
    # An agent may not overrule a person, so this goes to review as a conflict.
    _write(hare, 21, "fact", "Delivery is free on orders over £30.", key="free-delivery")
    _write(coder, 1, "fact", "Delivery is free on orders over £25.", key="free-delivery")
    _write(hatter, 95, "fact", "The tea shop is our online store for tea and gift boxes.")
    _write(hare, 19, "lesson", "A restart of the shop drops every basket, so drain it first.")
    _write(hatter, 5, "plan", "Move the shop's search to Postgres before the summer sale.")
