"""Lives the same year twice, with upkeep and without, and compares what is left."""

from collections import defaultdict
from datetime import timedelta
from statistics import mean

import time_machine
from django.utils import timezone

from bench.year import story
from bench.year.story import DAYS, PROJECTS, Write
from bench.year.team import Team, drain
from memory import access
from memory.models import Status
from memory.search.service import recall
from memory.write import feedback, lifecycle

# The schedule runs the jobs daily or more. That would take seven times as long to replay.
STEP_DAYS = 7
QUESTIONS_OF_A_SORT = 150


def run(writes: int, seed: int) -> None:
    year = story.year(writes, seed)
    began = timezone.now() - timedelta(days=DAYS)
    rows = {}
    for name in ("with", "without"):
        with time_machine.travel(began) as clock:
            team = Team(name, began)
            for day in range(0, DAYS, STEP_DAYS):
                until = min(day + STEP_DAYS, DAYS)
                clock.move_to(began + timedelta(days=until))
                _live(team, year, day, until)
                if name == "with":
                    team.run_job("summarize")
                    team.run_job("decay")
            drain("embed")
            rows[name] = _measure(team, year)
    print(f"{writes:,} writes, seed {seed}\n\n| | With upkeep | Without |\n|---|---|---|")
    for measure, value in rows["with"].items():
        print(f"| {measure} | {value:,.5g} | {rows['without'][measure]:,.5g} |")
    print(f"\nActive, with over without: {rows['with']['Active'] / rows['without']['Active']:.3f}")


def _live(team: Team, year: list[Write], start: int, end: int) -> None:
    team.write(write for write in year if start <= write.day < end)
    for write in year:
        if write.resolved_on and start <= write.resolved_on < end:
            lifecycle.resolve(actor=team.agent, memory_id=team.ids[id(write)])
        for _ in (day for day in write.used_on if start <= day < end):
            # Nobody uses what they are no longer served.
            if access.get_memory(team.agent, team.ids[id(write)]).status == Status.ACTIVE:
                feedback.give(actor=team.agent, memory_id=team.ids[id(write)], signal="useful")


def _measure(team: Team, year: list[Write]) -> dict[str, float]:
    active = access.memories(team.admin).filter(status=Status.ACTIVE)
    current = {write.fields["key"]: write for write in year if write.sort == "change"}
    outdated = {write.fields["text"] for write in year if write.sort == "change"}
    outdated -= {write.fields["text"] for write in current.values()}
    needed = defaultdict(list, change=list(current.values()))
    for write in year:
        if write.question and write.sort != "change":
            needed[_sort_of(write)].append(write)
    found = {sort: _recall(team, writes) for sort, writes in sorted(needed.items())}
    protected = [write for write in year if write.sort == "protected"]
    texts = dict(active.values_list("id", "text"))
    weighted = sum(found[sort] * len(writes) for sort, writes in needed.items())
    return {
        "Active": len(texts),
        **{f"Active in {name}": active.filter(scope__slug=name).count() for name in PROJECTS},
        "Active summaries and recaps": active.filter(kind="summary").count(),
        "recall@10": round(100 * weighted / sum(map(len, needed.values())), 1),
        **{f"recall@10: {sort}": round(100 * value, 1) for sort, value in found.items()},
        "Superseded values in anything active": sum(
            line in outdated for text in texts.values() for line in text.splitlines()
        ),
        "Protected memories changed or gone": sum(
            texts.get(team.ids[id(write)]) != write.fields["text"] for write in protected
        ),
    }


def _sort_of(write: Write) -> str:
    if write.sort == "protected":
        return "protected"
    return "reused" if write.used_on else "important" if "importance" in write.fields else "unused"


def _recall(team: Team, writes: list[Write]) -> float:
    """A hit is a result that holds the sentence, so a summary that quotes it counts."""
    hits = []
    for write in writes[:: max(len(writes) // QUESTIONS_OF_A_SORT, 1)]:
        found = recall(
            actor=team.agent,
            query=write.question,
            scopes=[f"project:{write.project}"],
            record_trace=False,
        )
        hits.append(any(write.fields["text"] in hit.record.text for hit in found.hits))
    return mean(hits)
