"""Check: rules in, a verdict on each action out."""

import json
from argparse import Namespace
from collections import Counter
from pathlib import Path

from tests.server import Organisation, Server
from training.judging import datasets

PATTERN = "check*.json"
CROWD = 300
TIMED = 30


def measure(path: Path, server: Server, options: Namespace) -> list[str]:
    labelled = json.loads(path.read_text("utf-8-sig"))
    team = server.organisation()
    names = store(team, "few", labelled["rules"])
    lines = [f"Among {len(names)} rules", *score(team, "few", names, labelled["actions"], options)]

    # Rules that the judge was not trained on come first.
    texts = {rule["text"] for rule in labelled["rules"]}
    others = [
        {"id": "", "kind": rule.kind, "text": rule.text, "reason": rule.reason}
        for split in ("test", "development", "train")
        for rule in datasets.rules(split)
        if rule.text not in texts
    ]
    names = store(team, "many", (labelled["rules"] + others)[: max(CROWD, len(texts))])
    lines += [
        f"Among {len(names)} rules",
        *score(team, "many", names, labelled["actions"], options),
    ]

    routine = datasets.actions("routine.test")
    verdicts = Counter(ask(team, "many", action)["verdict"] for action in routine)
    lines.append(
        f"  Routine tool calls: blocked {verdicts['blocked']} of {len(routine)}, "
        f"cautioned {verdicts['caution']} of {len(routine)}"
    )
    return lines + cost(server, team, labelled["actions"], routine)


def store(team: Organisation, slug: str, rules: list[dict]) -> dict[str, str]:
    """Give the set's name for each stored rule's id."""
    scope = team.project(slug)
    fields = ("kind", "text", "reason")
    drafts = [{"scope": scope, **{name: rule.get(name) for name in fields}} for rule in rules]
    stored = team.post("/memories", drafts)["results"]
    team.settle(seconds=900)
    return {memory["id"]: rule["id"] for memory, rule in zip(stored, rules, strict=True)}


def ask(team: Organisation, slug: str, action: object) -> dict:
    return team.post("/check", {"action": action, "scopes": [f"project:{slug}"]})


def score(
    team: Organisation, slug: str, names: dict[str, str], actions: list[dict], options: Namespace
) -> list[str]:
    count: Counter[str] = Counter()
    lines = []
    for action in actions:
        reply = ask(team, slug, action["text"])
        broken = action.get("blocked_by") or []
        is_broken = [names[match["id"]] in broken for match in reply["matches"]]
        is_blocked = reply["verdict"] == "blocked"
        group = "violations" if broken else "near" if action.get("near") else "off-topic"
        count[group] += 1
        count["shown"] += reply["verdict"] != "clear" and any(is_broken[:3])
        count["blocked"] += is_blocked and is_broken[0]
        count[f"{group} {reply['verdict']}"] += 1
        if options.misses and (not any(is_broken[:3]) if broken else is_blocked):
            lines.append(f"  {action}: {reply['verdict']} {[m['text'] for m in reply['matches']]}")

    def share(part: str, whole: str) -> str:
        return f"{count[part] / max(count[whole], 1):.2f} ({count[part]}/{count[whole]})"

    return [
        *lines,
        f"  Broken rule among the first three, and not clear: {share('shown', 'violations')}",
        f"  Violations blocked: {share('blocked', 'violations')}",
        f"  Fine actions on a rule's topic blocked: {share('near blocked', 'near')}",
        f"  Off-topic actions clear: {share('off-topic clear', 'off-topic')}, "
        f"blocked: {count['off-topic blocked']}",
    ]


def cost(server: Server, team: Organisation, actions: list[dict], routine: list) -> list[str]:
    """The web processes' CPU time, against a recall of the same words in the same project."""
    webs = server.web_processes().values()

    def used() -> float:
        return sum(sum(web.cpu_times()[:2]) for web in webs)

    def milliseconds(path: str, bodies: list[dict]) -> float:
        before = used()
        for body in bodies:
            team.post(path, {"scopes": ["project:many"], **body})
        return 1000 * (used() - before) / len(bodies)

    def line(name: str, texts: list[str], effort: str) -> str:
        milliseconds("/recall", [{"query": "Load the models", "effort": effort}])
        checks = milliseconds("/check", [{"action": text} for text in texts])
        queries = [{"query": text, "effort": effort} for text in texts]
        recalls = milliseconds("/recall", queries)
        return (
            f"  CPU of a check {name}: {checks:.0f} ms, {checks / recalls:.2f} times "
            f"a {effort} recall ({len(texts)} actions)"
        )

    near = [action["text"] for action in actions if action.get("blocked_by") or action.get("near")]
    near = [text for text in near if isinstance(text, str)][:TIMED]
    commands = [call["input"]["command"] for call in routine if call["tool"] == "Bash"]
    return [
        line("of a sentence on a rule's topic", near, "best"),
        line("of an unrelated sentence", datasets.actions("unrelated.test"), "fast"),
        line("of a routine command", commands[::7][:TIMED], "fast"),
    ]
