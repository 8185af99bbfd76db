"""Write the test split in the benchmark's format: python -m training.judging.export FOLDER"""

import json
import sys
from pathlib import Path

from training.judging import datasets

RELATIONS = {"restates": "duplicate", "replaces": "supersedes", "coexists": "unrelated"}


def export(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rules, actions = [], []
    for number, rule in enumerate(datasets.rules("test")):
        name = f"rule-{number}"
        rules.append({"id": name, "kind": rule.kind, "text": rule.text, "reason": rule.reason})
        actions += [{"text": action, "blocked_by": [name]} for action in rule.violations]
        actions += [{"text": action, "blocked_by": [], "near": True} for action in rule.fine]
    actions += [{"text": action, "blocked_by": []} for action in datasets.actions("unrelated.test")]
    checks = json.dumps({"rules": rules, "actions": actions})
    (folder / "check.test.json").write_text(checks, encoding="utf-8")
    updates = [
        json.dumps({"old": pair.old, "new": pair.new, "relation": RELATIONS[pair.relation]})
        for pair in datasets.pairs("test")
    ]
    (folder / "update.test.jsonl").write_text("\n".join(updates), encoding="utf-8")


if __name__ == "__main__":
    export(Path(sys.argv[1]))
