"""Fit the ranking's weights on the first five chats of each set, and print them."""

import argparse
import os

import django
import numpy as np

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
django.setup()

from bench.recall import datasets  # noqa: E402
from bench.recall.offline import Cache, Case, cases_of  # noqa: E402
from memory.providers import download_models  # noqa: E402
from memory.recall import ranking  # noqa: E402

STEPS = 400
STEP_SIZE = 0.05
SHRINKAGE = 0.002
CANDIDATES = 200
# The loss is nearly flat while a right message has fewer wrong ones than this ahead of it.
FREE_PLACES = 5
# BEAM has far fewer questions, so it is trusted less.
SET_WEIGHTS = (1.0, 0.6)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.recall.tune", description=__doc__)
    datasets.add_arguments(parser)
    parser.add_argument(
        "--cache", default=":memory:", help="a file that keeps vectors between runs"
    )
    arguments = parser.parse_args()
    download_models()
    cache = Cache(arguments.cache)
    sets = [
        [case for chat in chats[: datasets.TUNING_CHATS] for case in cases_of(chat, cache)]
        for chats in datasets.read(parser, arguments)
    ]
    print("recall@10 now:", [recall_at_ten(cases) for cases in sets if cases])
    ranking.WEIGHTS.update(fit(sets))
    print("recall@10 with the weights below:", [recall_at_ten(cases) for cases in sets if cases])
    for name, weight in ranking.WEIGHTS.items():
        if name not in ranking.SET_BY_HAND:
            print(f'    "{name}": {weight},')


def recall_at_ten(cases: list[Case]) -> float:
    shares = [
        case.is_right[ranking.rank(case.evidence).order[:10]].sum() / len(case.question.evidence)
        for case in cases
    ]
    return round(100 * float(np.mean(shares)), 1)


def fit(sets: list[list[Case]]) -> dict[str, float]:
    """Adam on the logarithm of each right message's expected rank."""
    names = list(ranking.WEIGHTS)
    tables, credits = [], []
    for cases, set_weight in zip(sets, SET_WEIGHTS, strict=True):
        for case in cases:
            leading = ranking.rank(case.evidence, floor=0).order[:CANDIDATES]
            table = np.stack([case.evidence.signals[name] for name in names], axis=1)[leading]
            credit = case.is_right[leading] * set_weight / len(case.question.evidence) / len(cases)
            tables.append(table)
            credits.append(credit)
    starts = np.cumsum([0, *map(len, tables)])[:-1]
    owner = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    signals, credit = np.concatenate(tables), np.concatenate(credits)

    free = np.array([name not in ranking.SET_BY_HAND for name in names])
    weights = np.array(list(ranking.WEIGHTS.values())) * ~free
    momentum, scale = np.zeros(len(names)), np.zeros(len(names))
    for step in range(1, STEPS + 1):
        odds = np.exp(signals @ weights)
        wrong = odds * (credit == 0)
        all_wrong = np.add.reduceat(wrong, starts)[owner]
        pull = credit * all_wrong / (FREE_PLACES * odds + all_wrong)
        push = np.add.reduceat(pull, starts)[owner] * wrong / all_wrong
        gradient = ((push - pull) @ signals + 2 * SHRINKAGE * weights) * free
        momentum = 0.9 * momentum + 0.1 * gradient
        scale = 0.99 * scale + 0.01 * gradient**2
        weights -= STEP_SIZE * momentum / (np.sqrt(scale / (1 - 0.99**step)) + 1e-8)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


main()
