from statistics import fmean
from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, ScopeOption, required_scope
from teamlore_client.commands.output import fail, print_json, progress_bar, say
from teamlore_client.repository import scopes_in_effect
from teamlore_client.text import count, one_line
from teamlore_client.types import Record


def command(
    scope: ScopeOption = None,
    limit: Annotated[int, typer.Option(min=1, help="How many recall results count.")] = 10,
    budget: Annotated[
        int, typer.Option(min=1, help="The token budget of a case that has none.")
    ] = 2000,
    fail_under: Annotated[
        float, typer.Option(min=0, max=1, help="Exit with 1 when recall is below this share.")
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Rerun a project's saved misses, and report recall and tokens."""
    with Teamlore() as lore, progress_bar() as progress:
        scope = required_scope(lore, scope)
        scopes = scopes_in_effect(scope, dict(lore.me()))
        cases = [case for case in lore.cases(scope=scope) if case["expected"]]
        rows = [
            _rerun(lore, case, scopes=scopes, limit=limit, budget=budget)
            for case in progress.track(cases, description="Rerunning")
        ]
    means = {
        figure: fmean(row[figure] for row in rows) if rows else None
        for figure in ("recall", "in_context", "tokens")
    }
    if as_json:
        print_json({"scope": scope, "limit": limit, "budget": budget, **means, "cases": rows})
    elif not rows:
        say(f"{scope} has no saved misses. Mark one on a trace's page in the dashboard.")
    else:
        for row in rows:
            verdict, style = ("miss ", "red") if row["missing"] else ("found", "green")
            say(f"{verdict}  {row['tokens']:>6,} tokens  {one_line(row['query'], 80)}", style)
        say(
            f"{count(len(rows), 'case')}: recall@{limit} {means['recall']:.0%}, "
            f"in context {means['in_context']:.0%}, {means['tokens']:,.0f} tokens a context.",
            "bold",
        )
    if means["recall"] is not None and means["recall"] < fail_under:
        fail(f"Recall is below {fail_under:.0%}.")


def _rerun(lore: Teamlore, case: Record, *, scopes: list[str], limit: int, budget: int) -> Record:
    expected = set(case["expected"])
    results = lore.recall(case["query"], scopes=scopes, limit=limit, notices=False)["results"]
    context = lore.context(
        case["query"], scope=scopes[0], budget=case["budget"] or budget, notices=False
    )
    recalled = expected & {hit["id"] for hit in results}
    admitted = expected & {row["id"] for row in context["admitted"]}
    return {
        "id": case["id"],
        "query": case["query"],
        "recall": len(recalled) / len(expected),
        "in_context": len(admitted) / len(expected),
        "tokens": context["tokens"],
        "missing": sorted(expected - (admitted if case["budget"] else recalled)),
    }
