"""How many of a question's evidence messages does a context of the default size hold?"""

import argparse
from collections import defaultdict
from statistics import mean

from bench.context.team import Team
from bench.recall.datasets import Chat
from memory.context import tokens


def run(team: Team, arguments: argparse.Namespace) -> None:
    results: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for chat in arguments.chats:
        results[chat.name.split("-")[0]] += measure(team, load(team, chat), chat)
    for dataset, rows in results.items():
        held, whole, size, chat_size = map(mean, zip(*rows, strict=True))
        print(
            f"{dataset}: {len(rows)} questions. A context holds {held:.1%} of the evidence "
            f"({whole:.1%} unshortened) in {size:,.0f} tokens; the whole chat is {chat_size:,.0f}."
        )


def load(team: Team, chat: Chat) -> str:
    scope = team.project(chat.name)
    for number, messages in enumerate(chat.conversations):
        team.say(f"{chat.name}-{number}", *messages, scope=scope, extract=False)
    team.embed()
    return scope


def measure(team: Team, scope: str, chat: Chat) -> list[tuple[float, ...]]:
    turns = (turn for conversation in chat.conversations for turn in conversation)
    log = "".join(f"{turn.get('name', turn['role'])}: {turn['content']}\n" for turn in turns)
    chat_size = tokens.reported(tokens.count(log))
    rows = []
    for question in chat.questions:
        reply = team.context(scope, question.text)
        held = [row for row in reply["admitted"] if row["message_id"] in question.evidence]
        whole = sum(not row["truncated"] for row in held)
        wanted = len(question.evidence)
        rows.append((len(held) / wanted, whole / wanted, reply["tokens"], chat_size))
    return rows
