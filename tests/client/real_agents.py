"""Starts a real coding agent in print mode, with a scripted model and a home folder of its own."""

import json
import os
import subprocess
from pathlib import Path

PROGRAMS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini": "gemini",
    "opencode": "opencode",
    "copilot": "copilot",
}
# Nothing else is inherited, so that no real login or key can be used.
INHERITED = ("PATH", "HOME", "PYTHONPATH", "XDG_CONFIG_HOME", "TEAMLORE_HOOK_TIMEOUT")


def point_at(tool, url):
    """Write the tool's own settings in HOME. Returns its variables and its arguments."""
    setup = {
        "claude-code": _claude,
        "codex": _codex,
        "gemini": _gemini,
        "opencode": _opencode,
        "copilot": _copilot,
    }
    return setup[tool](url, Path.home())


def run_agent(tool, url, prompt, *more):
    variables, arguments = point_at(tool, url)
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return subprocess.run(
        [PROGRAMS[tool], *arguments, prompt, *more],
        env=inherited | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def _claude(url, home):
    variables = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return variables, ["--allowedTools", "Bash,Read,Write,Agent,mcp__teamlore", "-p"]


def _codex(url, home):
    _write(
        home / ".codex/config.toml",
        f"""model = "gpt-5.5"
model_provider = "scripted"
analytics.enabled = false
features.plugins = false
projects.{json.dumps(str(Path.cwd()))}.trust_level = "trusted"
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}
""",
    )
    return {}, ["exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"]


def _gemini(url, home):
    settings = {
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "tools": {"useRipgrep": False},
    }
    _write(home / ".gemini/settings.json", settings)
    variables = {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "scripted",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    return variables, ["--yolo", "-p"]


def _opencode(url, home):
    provider = {
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": f"{url}/v1", "apiKey": "scripted"},
        "models": {"model": {}},
    }
    settings = {"provider": {"scripted": provider}, "model": "scripted/model"}
    _write(home / "opencode.json", settings | {"enabled_providers": ["scripted"]})
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in switches}
    variables |= {"OPENCODE_CONFIG": str(home / "opencode.json"), "npm_config_offline": "true"}
    return variables, ["run"]


def _copilot(url, home):
    variables = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_PROVIDER_API_KEY": "scripted",
        "COPILOT_MODEL": "claude-sonnet-4.5",
    }
    _write(home / ".copilot/config.json", {"trustedFolders": [str(Path.cwd())]})
    return variables, ["--allow-all-tools", "-p"]
