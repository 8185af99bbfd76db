"""Does a question in another language find the right note first, and no wrong one?

    python -m bench.languages [development|test] [--misses]

Each language's notes are a project. A question is asked of its own project, and then of all of
them at once. The notes and questions are model-written. Tune on the development set only.
"""

import argparse
from collections import Counter, defaultdict

from bench.languages import sets
from bench.stack import in_process

DOUBTFUL = 0.4


def measure(split: str, effort: str, show_misses: bool) -> None:
    from bench.context.team import Team

    team = Team("languages")
    notes, questions = sets.read(split)
    scopes = {language: team.project(language) for language in notes}
    for language, texts in notes.items():
        team.post("/memories", [{"scope": scopes[language], "text": text} for text in texts])
    team.embed()
    for store in ("own language", "all languages"):
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for question in questions:
            searched = [scopes[question.language]] if store == "own language" else scopes.values()
            body = {"query": question.text, "scopes": list(searched), "effort": effort}
            results = team.post("/recall", body)["results"]
            outcome = _outcome(question, results)
            for row in (question.language, question.kind, "all"):
                rows[row].update(outcome)
            if show_misses and (outcome["answerable"] > outcome["first"] or outcome["answered"]):
                found = "; ".join(f"{it['relevance']:.2f} {it['text']}" for it in results[:2])
                print(f"  {question.text} -> {found}")
        print(f"\n{split}, {store}\n{'':18}right first   wrong at {DOUBTFUL}   unanswerable, too")
        for name in (*notes, *sets.KINDS.values(), "all"):
            row = rows[name]
            first, wrong = (f"{row[each]}/{row['answerable']}" for each in ("first", "wrong"))
            print(f"{name:18}{first:>11}{wrong:>15}{row['answered']:>17}/{row['unanswerable']}")


def _outcome(question: sets.Question, results: list[dict]) -> Counter[str]:
    is_wrong = any(it["text"] != question.answer and it["relevance"] >= DOUBTFUL for it in results)
    if not question.answer:
        return Counter(unanswerable=1, answered=is_wrong)
    is_first = bool(results) and results[0]["text"] == question.answer
    return Counter(answerable=1, first=is_first, wrong=is_wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.languages", description=__doc__)
    parser.add_argument("split", nargs="?", choices=["development", "test"], default="development")
    parser.add_argument("--effort", choices=["fast", "best"], default="fast")
    parser.add_argument("--misses", action="store_true", help="print the questions that failed")
    arguments = parser.parse_args()
    with in_process():
        measure(arguments.split, arguments.effort, arguments.misses)
