"""The other memories of a fictional company, among which each case's one memory must be found."""

import itertools
import random
from datetime import datetime, timedelta

SIZE = 500
ON_THE_SUBJECT = 12

THINGS = (
    *("the checkout page", "the mobile app", "the data warehouse", "the support inbox"),
    *("the hiring pipeline", "the office move", "the sales deck", "the billing service"),
    *("the onboarding guide", "the staging cluster", "the partner portal", "the travel desk"),
    *("the design system", "the expense tool", "the status page", "the customer survey"),
    *("the warehouse scanners", "the podcast", "the pricing page", "the canteen"),
    *("the search index", "the conference booth", "the fleet of laptops", "the help centre"),
    *("the users table", "the release notes", "the loyalty scheme", "the meeting rooms"),
)
PEOPLE = ("Ana", "Bao", "Chidi", "Dara", "Emil", "Farah", "Goran", "Hana", "Ivo", "Jun")
FACTS = (
    "{person} gave a short talk about {thing}.",
    "The notes on {thing} are in the shared drive.",
    "{person} wrote the first summary of {thing}.",
    "There is a chat channel for {thing}.",
    "{thing} came up {number} times in the last retrospective.",
    "{person} keeps a spreadsheet about {thing}.",
    "Last year we spent {number} hours on {thing}.",
    "The wiki page on {thing} has {number} comments.",
    "{person} drew a diagram of {thing}.",
    "A customer once asked {person} about {thing}.",
    "{person} thinks {thing} went better than expected.",
    "The ticket for {thing} is OPS-{number}.",
    "{person} always mentions {thing} at the end of the stand-up.",
)
# Each sort of memory that competes with the cases: how many, its kind, and its wordings.
SORTS = (
    (14, "constraint", ("Changes to {thing} need a second reviewer.", "Keep {thing} in English.")),
    (14, "constraint", ("Never rename {thing} without telling {person}.",)),
    (12, "rejection", ("Do not outsource {thing}.", "Do not rebuild {thing} from scratch.")),
    (24, "task", ("Review the figures for {thing}.", "Ask {person} for an update on {thing}.")),
    (8, "question", ("Who should own {thing}?",)),
    (10, "preference", ("{person} prefers short updates on {thing}.",)),
    (40, "decision", ("{person} will lead {thing}.", "We review {thing} every {number} days.")),
    (8, "fact", ("The poll about {thing} closes next month.", "The trial for {thing} ends soon.")),
    (8, "fact", ("The old contract for {thing} expired in 2019.",)),
)


def background(now: datetime) -> list[dict]:
    """With `on_the_subject`, they make `SIZE`."""
    draw = random.Random(7)
    memories = []
    for count, kind, wordings in SORTS:
        for wording, thing in draw.sample(list(itertools.product(wordings, THINGS)), count):
            memories.append({"text": _worded(wording, thing, draw), "kind": kind})
    plain = SIZE - ON_THE_SUBJECT - len(memories)
    for wording, thing in draw.sample(list(itertools.product(FACTS, THINGS)), plain):
        memories.append({"text": _worded(wording, thing, draw), "kind": "fact"})
    for memory in memories:
        is_timely = memory["kind"] == "task" or "soon" in memory["text"] or "next" in memory["text"]
        age = timedelta(days=draw.uniform(0, 5 if is_timely else 120))
        memory["occurred_at"] = (now - age).isoformat()
        if memory["kind"] == "task" and draw.random() < 0.5:
            memory["due_at"] = (now + timedelta(days=draw.uniform(2, 90))).isoformat()
    return memories


def on_the_subject(subject: str) -> list[dict]:
    """Nearer to the task than the memory that matters, and of no use to it."""
    draw = random.Random(subject)
    return [{"text": _worded(wording, subject, draw)} for wording in FACTS[:ON_THE_SUBJECT]]


def _worded(wording: str, thing: str, draw: random.Random) -> str:
    text = wording.format(thing=thing, person=draw.choice(PEOPLE), number=draw.randint(2, 90))
    return text[0].upper() + text[1:]
