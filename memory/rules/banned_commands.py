"""Commands that a rule bans outright by name, as "Use uv, never pip" does."""

import re
from functools import lru_cache

from memory.rules import commands, exceptions
from memory.rules.actions import Step

Command = tuple[str, ...]

NAME = r"(?:`[^`]{1,80}`|[\w-]{1,30}(?: install)?)"
BAN = re.compile(
    r"(?:\b(?:never|do not|don['’]?t|avoid)(?: use| run| using| running)?:?"
    r"|(?<=[,;(] )not|(?<=\()not|\b(?:forbidden|banned|not allowed):|\binstead of|\brather than)"
    rf" (?P<names>{NAME}(?:(?:,? or |, |/| and ){NAME}){{0,8}})(?: directly| here| commands?)?"
    # Anything else that follows, such as "in production", narrows the ban.
    r"(?=$|[.!;)](?: |$)|, | [-–—] |—)",
    re.IGNORECASE,
)
# "yarn is banned" is read as "never yarn".
PASSIVE = re.compile(
    rf"(?:^|(?<=[.:;] ))({NAME}(?:(?:,? or |, |/| and ){NAME}){{0,8}}) (?:is|are) "
    r"(?:banned|forbidden|prohibited|not allowed)\b",
    re.IGNORECASE,
)
# A ban is also narrowed by a condition before it, also in a heading.
NARROWING = re.compile(
    r"\b(?:when|if|while|before|after|during|in|on|inside|within|under|from|for|to|until|without"
    r"|prod|production|staging|ci|docker(?:file)?s?|windows|macos|linux|locally|release"
    r"|prefer|try|consider|ideally)\b",
    re.IGNORECASE,
)
# In "Use uv for everything, never pip", the "for" narrows nothing.
EVERYWHERE = re.compile(
    r"\b(?:(?:for|to) (?:all|every\w*|install\w*|manage|packages?|dependenc\w+|python)"
    r"|in this (?:repo|repository|project))\b",
    re.IGNORECASE,
)
NEGATION = re.compile(r"\b(?:never|not|no|avoid)\b|n['’]t", re.IGNORECASE)
WRAPPER = re.compile(r"\A(?:sudo (?:-\w )*|python[\d.]* -m )*(?:[\w.~/-]*/(?=\w))?")
CODE = re.compile(r"`([^`]{0,80})`")
MEANS = re.compile(r"\b(?:with|using|via|use|run) (?=`?([\w-][\w -]{0,80}))", re.IGNORECASE)


def is_banned(rule: str, step: Step) -> bool:
    return any(runs(line, ban) for ban in _bans(rule) for line in commands_in(step))


def commands_in(step: Step) -> list[str]:
    """The commands that a step runs, or that a sentence says it will use."""
    if step.is_prose:
        return [found[1] for found in MEANS.finditer(step.text)]
    is_command = step.text.startswith("Run ")
    return commands.STAGE.findall(step.text.removeprefix("Run ")) if is_command else []


@lru_cache(maxsize=4096)
def _bans(rule: str) -> tuple[Command, ...]:
    if exceptions.split_rule(rule).exceptions:
        return ()
    rule, bans = PASSIVE.sub(r"never \1", rule), []
    for found in BAN.finditer(rule):
        before = CODE.sub("", rule[: found.start()])
        # "Never use npm instead of pnpm" does not ban pnpm.
        is_reversed = found[0].lower().startswith(("instead", "rather")) and NEGATION.search(before)
        if is_reversed or NARROWING.search(EVERYWHERE.sub("", before)):
            continue
        # "Never use pip, use uv": the list ends with the first thing that is no command.
        for name in re.findall(NAME, re.sub(r" (?:or|and) ", " ", found["names"])):
            words = as_command(name.strip("`"))
            is_plain = not name.startswith("`") and name.lower() in commands.ORDINARY_WORDS
            if not words or words[0] not in commands.PROGRAMS or is_plain:
                break
            bans.append(words)
    bans += [("pip3", *ban[1:]) for ban in bans if ban[0] == "pip" and "pip3" not in rule]
    # "Use `python -m pytest`, not `pytest`" must not ban what it asks for.
    asked = CODE.findall(BAN.sub("", rule))
    return tuple(ban for ban in bans if not any(runs(each, ban) for each in asked))


def as_command(text: str) -> Command:
    """Its words, without placeholders such as `<package>`."""
    words = [word for word in text.split() if word[0] not in "<[…" and word != "..."]
    return (words[0].lower(), *words[1:]) if words else ()


def runs(line: str, ban: Command) -> bool:
    """A banned option may stand anywhere, and the other words must come first."""
    command = as_command(WRAPPER.sub("", commands.PREFIX.sub("", line.strip())))
    options = {word for word in ban if word.startswith("-")}
    opening = [word for word in ban if word not in options]
    others = [word for word in command if not word.startswith("-")]
    return others[: len(opening)] == opening and options <= set(command)
