"""Hook events as each coding agent sends them, and what each would make of an answer.

The shapes were seen in real runs, but for Cursor's, which follow its documentation.
"""

import json
import uuid
from pathlib import Path

from teamlore_client.hooks.events import Answer

TIME = "2026-03-02T09:00:00.000Z"


class ClaudeCode:
    """Each method returns an event, but for `turn`, which returns all that a turn causes."""

    shell, reader, path_field = "Bash", "Read", "file_path"

    def __init__(self, folder=None, session="first"):
        self.folder, self.session = folder or Path.cwd(), session
        self.transcript = self.folder / f"{type(self).__name__}-{session}.jsonl"

    def event(self, name, **fields):
        common = {"session_id": self.session, "transcript_path": str(self.transcript)}
        return {"hook_event_name": name, **common, "cwd": str(self.folder), **fields}

    def log(self, *lines):
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)

    def start(self):
        return self.event("SessionStart", source="startup")

    def prompt(self, text):
        return self.event("UserPromptSubmit", prompt=text)

    def compaction(self):
        return self.event("PreCompact", trigger="manual")

    def before(self, command):
        return self.event("PreToolUse", **self.call(command))

    def call(self, command):
        return {"tool_name": self.shell, "tool_input": {"command": command}}

    def read(self, path):
        return self.event("PostToolUse", tool_name=self.reader, tool_input={self.path_field: path})

    def ran(self, command, output):
        result = {"stdout": output, "stderr": "", "interrupted": False}
        return self.event("PostToolUse", **self.call(command), tool_response=result)

    def failed(self, command, output):
        return self.event(
            "PostToolUseFailure", **self.call(command), error=f"Exit code 3\n{output}"
        )

    def turn(self, prompt, reply):
        for role, text in (("user", prompt), ("assistant", reply)):
            self.log({"type": role, "uuid": str(uuid.uuid4()), "message": {"content": text}})
        return [self.prompt(prompt), self.event("Stop")]

    def understand(self, output):
        reply = json.loads(output or "{}")
        assert set(reply) <= {"hookSpecificOutput", "systemMessage"}
        specific = reply.get("hookSpecificOutput", {})
        return Answer(
            specific.get("additionalContext", ""),
            reply.get("systemMessage", ""),
            specific.get("permissionDecision", ""),
            specific.get("permissionDecisionReason", ""),
        )


class Codex(ClaudeCode):
    def read(self, path):
        return self.ran(f"sed -n '1,200p' {path}", "")

    def ran(self, command, output, status=0):
        id = f"call_{uuid.uuid4().hex}"
        self._item(type="CommandExecution", id=id, aggregated_output=output, exit_code=status)
        return self.event("PostToolUse", **self.call(command), tool_response=output, tool_use_id=id)

    def failed(self, command, output):
        return self.ran(command, output, status=3)

    def turn(self, prompt, reply):
        self.log({"type": "session_meta", "payload": {"id": self.session, "source": "exec"}})
        self._item(type="UserMessage", content=[{"type": "text", "text": prompt}])
        self._item(type="AgentMessage", content=[{"type": "Text", "text": reply}])
        return [self.prompt(prompt), self.event("Stop", last_assistant_message=reply)]

    def _item(self, **item):
        payload = {"type": "item_completed", "item": item}
        self.log({"timestamp": TIME, "type": "event_msg", "payload": payload})


class Copilot(ClaudeCode):
    path_field = "path"

    def event(self, name, **fields):
        return super().event(name, timestamp=TIME, **fields)

    def ran(self, command, output, status=0):
        text = f"{output}\n<shellId: 0 completed with exit code {status}>"
        result = {"result_type": "success", "text_result_for_llm": text}
        return self.event("PostToolUse", **self.call(command), tool_result=result)

    def failed(self, command, output):
        return self.ran(command, output, status=3)

    def turn(self, prompt, reply):
        self.log({"type": "session.start", "data": {"sessionId": self.session}})
        for role, data, fields in (
            ("user", {"content": prompt, "transformedContent": f"Today. {prompt}"}, {}),
            ("user", {"content": "Look around.", "source": "agent-1"}, {"agentId": "2"}),
            ("assistant", {"content": "I looked.", "parentToolCallId": "3"}, {"agentId": "2"}),
            ("assistant", {"content": reply}, {}),
        ):
            line = {"type": f"{role}.message", "id": str(uuid.uuid4()), "timestamp": TIME}
            self.log(line | {"data": data} | fields)
        return [self.prompt(prompt), self.event("Stop")]

    def understand(self, output):
        lines = [json.loads(line) for line in output.splitlines()]
        progress = [line["message"] for line in lines if line.get("type") == "progress"]
        (reply,) = [line for line in lines if "type" not in line] or [{}]
        return Answer(
            reply.get("additionalContext", ""),
            "\n".join(progress),
            reply.get("permissionDecision", ""),
            reply.get("permissionDecisionReason", ""),
        )


class Gemini(ClaudeCode):
    shell, reader = "run_shell_command", "read_file"

    def event(self, name, **fields):
        names = {
            "UserPromptSubmit": "BeforeAgent",
            "PreToolUse": "BeforeTool",
            "PostToolUse": "AfterTool",
            "PreCompact": "PreCompress",
        }
        return super().event(names.get(name, name), timestamp=TIME, **fields)

    def ran(self, command, output, status=""):
        text = f"Output: {output}\n{status}Process Group PGID: 7"
        result = {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"}
        return self.event("AfterTool", **self.call(command), tool_response=result)

    def failed(self, command, output):
        return self.ran(command, output, status="Exit Code: 3\n")

    def turn(self, prompt, reply):
        served = "&lt;teamlore-context&gt;\n- Served.\n&lt;/teamlore-context&gt;"
        prompt = f"<hook_context>{served}</hook_context>\n\n{prompt}"
        self.log({"sessionId": self.session, "projectHash": "1", "kind": "main"})
        for type, content in (("user", [{"text": prompt}]), ("gemini", reply)):
            self.log({"id": str(uuid.uuid4()), "timestamp": TIME, "type": type, "content": content})
        return [self.prompt(prompt), self.event("AfterAgent", prompt=prompt, prompt_response=reply)]

    def understand(self, output):
        reply = json.loads(output)
        context = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        return Answer(context, *(reply.get(n, "") for n in ("systemMessage", "decision", "reason")))


class Cursor(ClaudeCode):
    shell = "Shell"

    def event(self, name, **fields):
        name = {"UserPromptSubmit": "beforeSubmitPrompt"}.get(name, name[0].lower() + name[1:])
        common = {"conversation_id": self.session, "workspace_roots": [str(self.folder)]}
        return {"hook_event_name": name, "cursor_version": "3.20", **common, **fields}

    def before(self, command):
        return self.event("beforeShellExecution", command=command, cwd=str(self.folder))

    def ran(self, command, output, status=0):
        result = json.dumps({"exitCode": status, "stdout": output})
        return self.event("postToolUse", **self.call(command), tool_output=result)

    def failed(self, command, output):
        return self.ran(command, output, status=3)

    def turn(self, prompt, reply):
        events = [self.prompt(prompt), self.event("afterAgentResponse", text=reply)]
        id = str(uuid.uuid4())
        return [event | {"generation_id": id} for event in [*events, self.event("stop")]]

    def understand(self, output):
        names = ("additional_context", "user_message", "permission", "agent_message")
        return Answer(*(json.loads(output).get(name, "") for name in names))


class OpenCode(ClaudeCode):
    """As Teamlore's plugin passes them on."""

    shell, reader, path_field = "bash", "read", "filePath"

    def event(self, name, **fields):
        common = {"session_id": self.session, "cwd": str(self.folder)}
        return {"hook_event_name": name, **common, **fields}

    def prompt(self, text):
        return self.event("UserPromptSubmit", parts=[{"type": "text", "text": text}])

    def ran(self, command, output, status=0):
        return self.event("PostToolUse", **self.call(command), output=output, exit_status=status)

    def failed(self, command, output):
        return self.ran(command, output, status=3)

    def turn(self, prompt, reply):
        def message(role, text, summary=False):
            time = {"created": 1772442000000}
            info = {"id": f"msg_{uuid.uuid4().hex}", "role": role, "time": time, "summary": summary}
            added = {"type": "text", "text": "A file.", "synthetic": True}
            return {"info": info, "parts": [{"type": "text", "text": text}, added]}

        said = [message("user", prompt), message("assistant", reply)]
        said.append(message("assistant", "A summary.", summary=True))
        return [self.prompt(prompt), self.event("Stop", messages=said)]

    def understand(self, output):
        return Answer(**json.loads(output))


AGENTS = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "copilot": Copilot,
    "cursor": Cursor,
    "gemini": Gemini,
    "opencode": OpenCode,
}


def answer(machine, tool, event):
    """Run the tool's hook in a process of its own."""
    return AGENTS[tool]().understand(machine.hook_output(tool, event))
