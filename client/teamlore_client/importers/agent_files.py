"""Which files coding agents keep instructions and memory in, and where those apply."""

import re
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

# Each applies to its own folder and below.
_GUIDES = ("agents.md", "agent.md", "agents.override.md", "claude.md", "gemini.md")
_RULE_FILES = (".cursorrules", ".windsurfrules", ".clinerules", ".roorules")
_RULE_FOLDERS = (
    (".cursor", "rules"),
    (".claude", "rules"),
    (".windsurf", "rules"),
    (".devin", "rules"),
    (".roo", "rules"),
    (".github", "instructions"),
    (".clinerules",),
)
_TOOL_FOLDERS = {folder[0] for folder in _RULE_FOLDERS} | {".gemini", ".codex"}
_MEMORY_BANKS = ("memory-bank", "memory_bank", "cline_docs")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_EVERYTHING = {"*", "**", "**/*", "**/*.*", "*.*", "**/**"}
_GLOB = re.compile(r"(?:\{[^{}]{0,500}\}|[^,\n])+")
# Codex reads no more of a project's instructions than this.
_CODEX_BYTES = 32 * 1024


def is_rule_file(path: PurePath) -> bool:
    """Whether it holds nothing but rules, unlike a guide such as AGENTS.md."""
    name = path.name.lower()
    if name in _RULE_FILES or name.endswith((".mdc", ".instructions.md")):
        return True
    is_text = name.endswith((".md", ".txt")) and name != "readme.md"
    return is_text and any(_is_under(path, folder) for folder in _RULE_FOLDERS)


def is_guide(path: PurePath) -> bool:
    return path.name.lower() in (*_GUIDES, "claude.local.md", "copilot-instructions.md")


def is_memory_bank(path: PurePath) -> bool:
    return path.suffix.lower() == ".md" and path.parent.name.lower() in _MEMORY_BANKS


def is_memory_file(path: PurePath) -> bool:
    """Whether it is an agent's own memory: MEMORY.md, a daily log, or in a `memory` folder."""
    is_named = path.name.lower() == "memory.md" or path.stem.endswith("MEMORY")
    is_filed = path.parent.name.lower() == "memory" or "agent-memory" in path.parts[-3:-1]
    is_markdown = path.suffix.lower() in (".md", ".markdown")
    return is_markdown and (is_named or is_filed or bool(_DAY.fullmatch(path.stem)))


def globs_of(inside: PurePath, front_matter: dict[str, Any]) -> list[str]:
    """Where a file's rules apply, given its path in the repository. Empty means everywhere."""
    if is_memory_bank(inside):
        return []
    folders = inside.parts[:-1]
    end = next((place for place, part in enumerate(folders) if part in _TOOL_FOLDERS), len(folders))
    base = "".join(re.sub(r"[\[\]*?\\!#]", r"\\\g<0>", part) + "/" for part in folders[:end])
    globs = [] if _applies_always(front_matter) else _listed_globs(front_matter)
    if not globs or _EVERYTHING.intersection(globs):
        return [f"{base}**"] if base else []
    return [_under(base, glob) for glob in globs]


def _under(base: str, glob: str) -> str:
    if glob.startswith("!"):
        return "!" + _under(base, glob.lstrip("!"))
    if not base or glob.startswith(base):
        return glob
    return base + (glob.removeprefix("./").lstrip("/") if "/" in glob else f"**/{glob}")


def tools_that_load(path: Path, inside: PurePath, front_matter: dict[str, Any]) -> list[str]:
    """Only those that surely do: a tool that is named here is not handed the file's memories."""
    is_at_root = len(inside.parts) == 1
    tools = {tool for name in _names_of(path) for tool in _loaders(path, name, is_at_root)}
    if inside.parts == (".github", "copilot-instructions.md"):
        tools.add("copilot")
    elif inside.parts[:2] == (".claude", "rules") and inside.suffix == ".md":
        tools.add("claude-code")
    elif inside.parts[:2] == (".cursor", "rules") and inside.suffix == ".mdc":
        if _applies_always(front_matter) or _listed_globs(front_matter):
            tools.add("cursor")
    elif inside.parts[:2] == (".github", "instructions") and front_matter.get("applyTo"):
        tools.add("copilot")
    return sorted(tools)


def _loaders(path: Path, name: str, is_at_root: bool) -> list[str]:
    if name == "AGENTS.md" and is_at_root:
        is_read_whole = path.stat().st_size <= _CODEX_BYTES
        codex = is_read_whole and not path.with_name("AGENTS.override.md").exists()
        return ["copilot", "cursor", "opencode", *(["codex"] if codex else [])]
    if name == "CLAUDE.md" and is_at_root and not path.with_name("AGENTS.md").exists():
        return ["claude-code", "opencode"]
    anywhere = {"AGENTS.md": ["cursor"], "CLAUDE.md": ["claude-code"], "GEMINI.md": ["gemini"]}
    at_root = {"AGENTS.override.md": ["codex"], ".cursorrules": ["cursor"]}
    return anywhere.get(name) or (at_root.get(name, []) if is_at_root else [])


def _names_of(path: Path) -> list[str]:
    """Its own name, and those of the guides beside it that link to it or import it."""
    names = [path.name]
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        guide = path.with_name(name)
        with suppress(OSError, RuntimeError):
            if guide.is_symlink():
                names += [name] if guide.resolve() == path.resolve() else []
            elif name != "AGENTS.md" and guide.is_file():
                with guide.open("rb") as file:
                    words = file.read(1 << 20).decode("utf-8-sig", "replace").split()
                names += [name] if {f"@{path.name}", f"@./{path.name}"} & set(words) else []
    return names


def _is_under(path: PurePath, folder: tuple[str, ...]) -> bool:
    parts = path.parts[:-1]
    return any(parts[start : start + len(folder)] == folder for start in range(len(parts)))


def _applies_always(front_matter: dict[str, Any]) -> bool:
    is_always = str(front_matter.get("alwaysApply")).lower() == "true"
    return is_always or front_matter.get("trigger") == "always_on"


def _listed_globs(front_matter: dict[str, Any]) -> list[str]:
    value = next(filter(None, map(front_matter.get, ("globs", "applyTo", "paths"))), "")
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value).strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    globs = (each.strip().removeprefix("- ").strip("\"' ") for each in _GLOB.findall(text))
    # People also write a sentence there, which as a glob would match no file.
    return [glob for glob in globs if glob and (" " not in glob or "/" in glob or "*" in glob)]
