"""Fit the ranking's weights on the first five chats of each set, and print them."""

import argparse
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import django
import numpy as np

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
django.setup()

from bench.recall import datasets  # noqa: E402
from bench.recall.offline import Cache, Case, cases_of  # noqa: E402
from memory.inference import download_models, rerank, reranker_model  # noqa: E402
from memory.search import ranking, reranking  # noqa: E402
from memory.search.entries import embedded_text  # noqa: E402

NAMES = list(ranking.WEIGHTS)
STEPS = 400
STEP_SIZE = 0.05
SHRINKAGE = 0.002
CANDIDATES = 200
# The cross-encoder is slow, so it reads an even sample of a larger set.
MOST_QUESTIONS_REREAD = 800
# The loss is nearly flat while a right message has fewer wrong ones than this ahead of it.
FREE_PLACES = 5
# BEAM has far fewer questions, so it is trusted less.
SET_WEIGHTS = (1.0, 0.6)


@dataclass(frozen=True)
class Table:
    """One question's leading candidates: their signals, and what finding each is worth."""

    signals: np.ndarray
    credit: np.ndarray


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.recall.tune", description=__doc__)
    datasets.add_arguments(parser)
    parser.add_argument("--cache", default=":memory:", help="a file that keeps models' outputs")
    arguments = parser.parse_args()
    download_models()
    cache = Cache(arguments.cache)
    sets = [
        [case for chat in chats[: datasets.TUNING_CHATS] for case in cases_of(chat, cache)]
        for chats in datasets.read(parser, arguments)
    ]
    fast = fit([[table_of(case) for case in cases] for cases in sets], "fast")
    samples = [cases[:: math.ceil(len(cases) / MOST_QUESTIONS_REREAD) or 1] for cases in sets]
    best = fit([[table_of(case, cache) for case in cases] for cases in samples], "best")
    for name, *pair in zip(NAMES, fast, best, strict=False):
        print(f'    "{name}": Weight{tuple(pair)},')
    print(
        "RERANKER_WEIGHTS =", dict(zip(ranking.RERANKER_WEIGHTS, best[len(NAMES) :], strict=True))
    )


def table_of(case: Case, reranker_cache: Cache | None = None) -> Table:
    leading = ranking.rank(case.evidence, floor=0).order[:CANDIDATES]
    reranked = []
    if reranker_cache:
        signals = reranker_signals(case, leading[: reranking.RERANK_DEPTH], reranker_cache)
        reranked = [signals[name] for name in ranking.RERANKER_WEIGHTS]
        leading = leading[: len(reranked[0])]
    columns = [*(case.evidence.signals[name][leading] for name in NAMES), *reranked]
    return Table(np.stack(columns, axis=1), case.is_right[leading] / len(case.question.evidence))


def reranker_signals(case: Case, leading: np.ndarray, cache: Cache) -> dict[str, np.ndarray]:
    def score(question: str, texts: Sequence[str]) -> np.ndarray:
        key = f"{reranker_model()}|{question}|"
        return np.concatenate(
            [cache.get(key + t, lambda t=t: rerank(question, [t])) for t in texts]
        )

    candidates = []
    for place in leading:
        row, message = case.evidence.rows[place], case.messages[place]
        text = reranking.excerpt(case.query, embedded_text(message, row["start"], row["end"]))
        if row["position"]:
            text = reranking.lead_in(case.messages[place - 1].content, message.content) + text
        candidates.append(reranking.Candidate(text, bytes(row["thread_id"]), int(row["position"])))
    return reranking.reranker_signals(case.query, candidates, score)


def fit(sets: list[list[Table]], effort: str) -> list[float]:
    """Adam on the logarithm of each right message's expected rank."""
    tables = [table for each in sets for table in each]
    sizes = [len(table.credit) for table in tables]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(tables)), sizes)
    shares = [
        weight / len(each) for each, weight in zip(sets, SET_WEIGHTS, strict=True) for _ in each
    ]
    signals = np.concatenate([table.signals for table in tables])
    credit = np.concatenate([table.credit for table in tables]) * np.array(shares)[owner]

    weights, momentum, scale = np.zeros((3, signals.shape[1]))
    fixed = [NAMES.index(name) for name in ranking.SET_BY_HAND]
    weights[fixed] = [getattr(weight, effort) for weight in ranking.SET_BY_HAND.values()]
    signs = np.ones(len(weights))
    signs[: len(NAMES)] = [math.copysign(1, each.fast) for each in ranking.WEIGHTS.values()]
    for step in range(1, STEPS + 1):
        odds = np.exp(signals @ weights)
        wrong = odds * (credit == 0)
        all_wrong = np.add.reduceat(wrong, starts)[owner]
        pull = credit * all_wrong / (FREE_PLACES * odds + all_wrong)
        push = np.add.reduceat(pull, starts)[owner] * wrong / all_wrong
        gradient = (push - pull) @ signals + 2 * SHRINKAGE * weights
        gradient[fixed] = 0
        momentum = 0.9 * momentum + 0.1 * gradient
        scale = 0.99 * scale + 0.01 * gradient**2
        weights -= STEP_SIZE * momentum / (np.sqrt(scale / (1 - 0.99**step)) + 1e-8)
        # Evidence may count for nothing, but a match must never count against a candidate.
        weights[signs * weights < 0] = 0

    for each in filter(None, sets):
        found = [table.credit[np.argsort(-table.signals @ weights)[:10]].sum() for table in each]
        print(f"# {effort}: recall@10 is {100 * np.mean(found):.1f} on {len(each)} questions")
    return weights.round(2).tolist()


main()
