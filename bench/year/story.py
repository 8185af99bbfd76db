"""A seeded year of an invented team's work: what was written, changed, used and finally asked."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

DAYS = 365
# A project for each policy, and its share of the writes.
PROJECTS = {"balanced": 0.5, "fast": 0.35, "stable": 0.15}
SHARES = {"noise": 0.75, "change": 0.08, "lasting": 0.08, "task": 0.05, "protected": 0.04}
WRITES_TO_A_SLOT = 8
# Of the lasting facts: how many are used again, how many are marked important, and how many are
# asked for at the end although they were never used and never marked.
REUSED, IMPORTANT, SLEEPERS = 0.3, 0.15, 0.1

AREAS = str.split("ledger checkout search catalog invoice refund payout fraud shipping loyalty")
PARTS = str.split("api worker gateway cache queue scheduler importer reporter")
SYLLABLES = str.split("ka lo mi ra ven tor sil ban dor fen gal hul ith jor kes lum nor pel quo rus")
MONTHS = str.split("January February March April May June July August September October")
TOOLS = str.split(
    "MongoDB Kafka Jenkins GraphQL Elasticsearch Terraform RabbitMQ Cassandra Vue Rust"
)

NOISE = [
    "Build {n} of the {service} passed in {m} minutes.",
    "Deployed release {m}.{n} of the {service} to staging.",
    "The {service} had {m} flaky tests in run {n}.",
    "Latency of the {service} was {n} ms during the morning peak.",
    "Reviewed pull request {n} for the {service} and left {m} comments.",
    "The nightly backup of the {area} database took {n} seconds.",
    "Restarted the {service} after {n} timeouts.",
    "Disk use on the {area} cluster stood at {m} percent, with {n} GB free.",
    "Closed {m} support tickets about {area}; {n} are waiting.",
    "Bumped {m} dependencies of the {service} in change {n}.",
    "The {area} standup ran {m} minutes and covered ticket {n}.",
    "An alert on the {service} fired and cleared by itself after {n} seconds.",
]
# Each with the question that it answers.
LASTING = [
    ("The contract with {name} renews in {month}.", "When is the {name} contract up for renewal?"),
    ("{name} pays by bank transfer within {m} days.", "How does {name} pay us?"),
    ("Our contact at {name} is {other}.", "Who do we talk to at {name}?"),
    ("{name} needs its data kept for {m} months.", "What retention does {name} require?"),
    ("The {service} was written by {name}.", "Which service did {name} write?"),
    ("{name} can only be reached before {m}:00.", "When can I call {name}?"),
    ("The {name} integration breaks on files over {n} MB.", "What is the size limit for {name}?"),
    ("{name} has a discount of {m} percent on {area}.", "What discount does {name} get?"),
]
SLOTS = [
    ("The {service} runs {n} replicas.", "How many replicas does the {service} run?"),
    ("{name} is on call for the {service}.", "Who is on call for the {service}?"),
    ("The timeout of the {service} is {n} ms.", "What is the timeout of the {service}?"),
]
PROTECTED = [
    ("rejection", "Do not use {tool} for the {name} account.", "Can we use {tool} for {name}?"),
    (
        "constraint",
        "Never send {name} more than {m} emails a day.",
        "How often may we email {name}?",
    ),
    (
        "decision",
        "We chose {tool} for the {name} migration.",
        "What did we pick to migrate {name}?",
    ),
]


@dataclass
class Write:
    day: float
    project: str
    sort: str
    fields: dict[str, Any]
    # Asked at the end of the year, if this is still true and needed then.
    question: str = ""
    used_on: list[float] = field(default_factory=list)
    resolved_on: float | None = None


def year(writes: int, seed: int = 1) -> list[Write]:
    """In the order of time."""
    chance = random.Random(seed)
    names = _names(chance)
    slots = [
        (chance.choices(list(PROJECTS), list(PROJECTS.values()))[0], f"{area} {part}", slot)
        for area in AREAS
        for part in PARTS
        for slot in range(len(SLOTS))
    ]
    slots = chance.sample(slots, min(len(slots), int(writes * SHARES["change"] / WRITES_TO_A_SLOT)))
    story = []
    for day in sorted(chance.uniform(0, DAYS) for _ in range(writes)):
        (sort,) = chance.choices(list(SHARES), list(SHARES.values()))
        (project,) = chance.choices(list(PROJECTS), list(PROJECTS.values()))
        words = _words(chance, names)
        write = Write(day, project, sort, {})
        if sort == "change":
            write.project, words["service"], slot = chance.choice(slots)
            text, write.question = SLOTS[slot]
            write.fields["key"] = f"{words['service']} {slot}"
        else:
            text = _fill_in(write, chance, words)
        write.fields["text"] = text.format(**words)
        write.question = write.question.format(**words)
        story.append(write)
    return story


def _fill_in(write: Write, chance: random.Random, words: dict[str, Any]) -> str:
    if write.sort == "noise":
        # Most agents leave importance at its default.
        if chance.random() < 0.3:
            write.fields["importance"] = 0.2
        return chance.choice(NOISE)
    if write.sort == "task":
        write.fields["kind"] = "task"
        write.resolved_on = write.day + chance.expovariate(1 / 10)
        return "Fix ticket {n} from {name} in the {service}."
    if write.sort == "protected":
        write.fields["kind"], text, write.question = chance.choice(PROTECTED)
        return text
    text, question = chance.choice(LASTING)
    if chance.random() < 0.5:
        write.fields["entities"] = [words["name"]]
    lot = chance.random()
    if lot < REUSED:
        write.used_on = sorted(chance.uniform(write.day, DAYS) for _ in range(chance.randint(1, 4)))
    elif lot < REUSED + IMPORTANT:
        write.fields["importance"] = 0.8
    if lot < REUSED + IMPORTANT + SLEEPERS:
        write.question = question
    return text


def _words(chance: random.Random, names: Iterator[str]) -> dict[str, Any]:
    area = chance.choice(AREAS)
    return {
        "area": area,
        "service": f"{area} {chance.choice(PARTS)}",
        "name": next(names),
        "other": next(names),
        "month": chance.choice(MONTHS),
        "tool": chance.choice(TOOLS),
        "n": chance.randint(100, 99_999),
        "m": chance.randint(2, 23),
    }


def _names(chance: random.Random) -> Iterator[str]:
    """Invented, and each used once, so that a question has one answer."""
    count = len(SYLLABLES)
    for number in chance.sample(range(count**4), count**4):
        yield "".join(SYLLABLES[number // count**place % count] for place in range(4)).title()
