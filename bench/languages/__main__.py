"""Does a question in another language find the right note first, and no wrong one?

    python -m bench.languages [development|test] [--ways WAY...] [--misses]

Each language's notes are a project. The notes and questions are model-written. Tune on the
development set only.
"""

import argparse
from collections import Counter, defaultdict
from typing import Any

from bench.languages import sets
from bench.stack import in_process

DOUBTFUL = 0.4
WAYS = {
    "recall": "recall from the question's own project",
    "mixed": "recall from all the projects at once",
    "best": "recall with effort: best",
    "hints": "hints",
    "ask": "ask",
}


def measure(split: str, ways: list[str], show_misses: bool) -> None:
    from bench.context.team import Team

    team = Team("languages")
    notes, questions = sets.read(split)
    scopes = {language: team.project(language) for language in notes}
    for language, texts in notes.items():
        team.post("/memories", [{"scope": scopes[language], "text": text} for text in texts])
    team.embed()
    for way in ways:
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for question in questions:
            searched = list(scopes.values()) if way == "mixed" else [scopes[question.language]]
            found = _found(team, way, question.text, searched)
            outcome = _outcome(question, found)
            for row in (question.language, question.kind, "all"):
                rows[row].update(outcome)
            if show_misses and (outcome["answerable"] > outcome["first"] or outcome["answered"]):
                print(f"  {question.text} -> {found[:2]}")
        print(f"\n{split}: {WAYS[way]}\n{'':18}right first   a wrong one   unanswerable, answered")
        for name in (*notes, *sets.KINDS.values(), "all"):
            row = rows[name]
            first, wrong = (f"{row[each]}/{row['answerable']}" for each in ("first", "wrong"))
            print(f"{name:18}{first:>11}{wrong:>14}{row['answered']:>22}/{row['unanswerable']}")


def _found(team: Any, way: str, text: str, scopes: list[str]) -> list[tuple[str, bool]]:
    """Each note that was given, and whether it was given as sure."""
    if way == "ask":
        reply = team.post("/ask", {"question": text, "scopes": scopes})
        return [(each["text"], True) for each in reply["citations"]]
    options = {"best": {"effort": "best"}, "hints": {"hints": True}}.get(way, {})
    results = team.post("/recall", {"query": text, "scopes": scopes, **options})["results"]
    return [(each["text"], way == "hints" or each["relevance"] >= DOUBTFUL) for each in results]


def _outcome(question: sets.Question, found: list[tuple[str, bool]]) -> Counter[str]:
    is_wrong = any(is_sure and text != question.answer for text, is_sure in found)
    if not question.answer:
        return Counter(unanswerable=1, answered=is_wrong)
    is_first = bool(found) and found[0][0] == question.answer
    return Counter(answerable=1, first=is_first, wrong=is_wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.languages", description=__doc__)
    parser.add_argument("split", nargs="?", choices=["development", "test"], default="development")
    parser.add_argument("--ways", nargs="+", choices=list(WAYS), default=["recall", "mixed"])
    parser.add_argument("--misses", action="store_true", help="print the questions that failed")
    arguments = parser.parse_args()
    with in_process():
        measure(arguments.split, arguments.ways, arguments.misses)
