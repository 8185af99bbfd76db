"""Plays a coding agent or a person's own program, in each one's way of answering.

It logs each call to calls.jsonl, and takes what to do from the list in script.json.
"""

import json
import os
import sys
import time
from pathlib import Path

folder, tool, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]


def after(option):
    return arguments[arguments.index(option) + 1]


def least(schema):
    """The smallest answer that fits."""
    if "properties" in schema:
        return {name: least(part) for name, part in schema["properties"].items()}
    types = [part.get("type") for part in schema.get("anyOf", [])] or schema["type"]
    if "null" in types:
        return None
    return schema["enum"][0] if "enum" in schema else {"array": [], "string": ""}.get(types, False)


if tool == "codex" and arguments[0] != "exec":
    models = json.dumps({"models": [{"slug": "large", "tool_mode": "code_mode_only"}]})
    sys.exit(print(models if arguments[0] == "debug" else "hooks stable\nshell_tool stable"))

if tool == "opencode" and arguments[0] == "session":
    sys.exit()

text = sys.stdin.read()
if tool == "claude":
    instructions = Path(after("--system-prompt-file")).read_text()
    schema = json.loads(after("--json-schema"))
elif tool == "codex":
    schema_file = Path(after("--output-schema"))
    instructions = schema_file.with_name("instructions.md").read_text()
    schema = json.loads(schema_file.read_text())
elif tool == "gemini":
    instructions = Path(os.environ["GEMINI_SYSTEM_MD"]).read_text()
    schema = json.loads(instructions.rpartition("\n")[2])
elif tool == "opencode":
    agent = json.loads(os.environ["OPENCODE_CONFIG_CONTENT"])["agent"][after("--agent")]
    instructions = Path(agent["prompt"].removeprefix("{file:")[:-1]).read_text()
    schema = json.loads(instructions.rpartition("\n")[2])
elif tool == "copilot":
    instructions, _, text = text.partition("\n\nThe input:\n")
    schema = json.loads(instructions.rpartition("\n")[2])
else:
    instructions, schema = json.loads(text)["instructions"], json.loads(text)["schema"]

log = folder / "calls.jsonl"
number = len(log.read_text().splitlines()) if log.exists() else 0
script = json.loads((folder / "script.json").read_text())
step = script[min(number, len(script) - 1)]
call = {"tool": tool, "arguments": arguments, "input": text, "instructions": instructions}
call |= {
    "variables": dict(os.environ),
    "files": [path.name for path in Path().iterdir()],
    "pid": os.getpid(),
}
with log.open("a") as file:
    file.write(json.dumps(call) + "\n")

while step.get("waits_for") and not (folder / step["waits_for"]).exists():
    time.sleep(0.05)
if cause := step.get("fails"):
    if tool == "claude":
        print(json.dumps({"is_error": True, "subtype": "success", "result": cause}))
    elif tool == "codex":
        inner = json.dumps({"error": {"message": cause}})
        print(json.dumps({"type": "turn.failed", "error": {"message": inner}}))
    elif tool == "opencode":
        print(json.dumps({"type": "error", "error": {"data": {"message": cause}}}))
    elif tool == "copilot":
        print(json.dumps({"type": "session.error", "data": {"message": cause}}))
    else:
        report = json.dumps({"error": {"message": cause}}, indent=2) if tool == "gemini" else cause
        print(f"Starting.\n{report}", file=sys.stderr)
    sys.exit(1)

answer = least(schema)
for name, value in step.get("answer", {}).items():
    row = schema["properties"].get(name, {}).get("items")
    answer[name] = [least(row) | item for item in value] if row else value
if tool == "claude":
    print(json.dumps({"subtype": "success", "structured_output": answer}))
elif tool == "codex":
    Path(after("-o")).write_text(json.dumps(answer))
elif tool == "gemini":
    print(json.dumps({"response": f"```json\n{json.dumps(answer)}\n```"}))
elif tool == "opencode":
    print(json.dumps({"type": "text", "sessionID": "ses_1", "part": {"text": json.dumps(answer)}}))
elif tool == "copilot":
    print(json.dumps({"type": "assistant.message", "data": {"content": json.dumps(answer)}}))
else:
    print(step.get("prints", json.dumps(answer)))
