"""What the prompt hook hands to the model, and how much of it bears on the prompt."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.stack import client_environment
from tests.server import Organisation

TARGET = 0.7
HOOK = (sys.executable, "-m", "teamlore_client", "hook", "claude-code")
# An item's line ends with its kind, author, day and address, which differ from run to run.
ITEM = re.compile(r"^- (.*) \([^()]*\)$", re.MULTILINE)

Pairs = list[tuple[str, list[str]]]


def replay(team: Organisation, scope: str, prompts: Sequence[str]) -> Pairs:
    """Each prompt of one session, with the items that the hook added to it. Nothing is captured.

    The session gets no opening context: that holds most of a small store, leaving little to judge.
    """
    with tempfile.TemporaryDirectory() as home:
        environment = client_environment(
            home, team, HOME=home, CLAUDE_PROJECT_DIR=home, TEAMLORE_SCOPE=scope
        )
        # A busy machine must not pass for a hook that knows when to be silent.
        environment["TEAMLORE_HOOK_TIMEOUT"] = "120"
        told = [_hook(environment, prompt) for prompt in prompts]
    return [(prompt, ITEM.findall(text)) for prompt, text in zip(prompts, told, strict=True)]


def write_for_judge(pairs: Pairs, verdicts: Path) -> None:
    """Add the pairs that the file lacks. A judge then sets each `bears` to true or false."""
    known = _read(verdicts)
    wanted = {(prompt, item): None for prompt, items in pairs for item in items} | known
    rows = [{"prompt": p, "item": item, "bears": bears} for (p, item), bears in wanted.items()]
    verdicts.write_text(json.dumps(rows, indent=1, ensure_ascii=False), "utf-8")


def report(pairs: Pairs, verdicts: Path) -> bool:
    """Print the figures. True if something was injected, all of it judged, and the target met."""
    known = _read(verdicts)
    judged = [known.get((prompt, item)) for prompt, items in pairs for item in items]
    silent = sum(not items for _, items in pairs)
    print(f"Prompt hook: {len(judged)} items for {len(pairs)} prompts, of which {silent} got none")
    if not judged:
        return False
    if None in judged:
        print(f"  {judged.count(None)} items have no verdict in {verdicts}")
        return False
    bearing = judged.count(True)
    print(f"  {bearing} bear on their prompt: {bearing / len(judged):.2f} (target: {TARGET})")
    return bearing / len(judged) >= TARGET


def _read(verdicts: Path) -> dict[tuple[str, str], bool | None]:
    rows = json.loads(verdicts.read_text("utf-8")) if verdicts.exists() else []
    return {(row["prompt"], row["item"]): row["bears"] for row in rows}


def _hook(environment: dict[str, str], prompt: str) -> str:
    event = json.dumps(
        {"hook_event_name": "UserPromptSubmit", "session_id": "replay", "prompt": prompt}
    )
    done = subprocess.run(
        HOOK, input=event, env=environment, capture_output=True, text=True, check=True
    )
    # A hook exits with 0 whatever happens.
    if done.stderr:
        raise RuntimeError(f"The hook failed: {done.stderr}")
    answer = json.loads(done.stdout or "{}")
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")
