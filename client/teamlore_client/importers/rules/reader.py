"""Reads an instruction file. Each rule becomes a memory, and a section's descriptions one fact."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from teamlore_client.importers.outline import Node, outline, title_of
from teamlore_client.importers.records import ImportedMemory
from teamlore_client.importers.rules import wording
from teamlore_client.importers.rules.context import Context
from teamlore_client.importers.rules.labels import (
    NEGATIVE,
    PROHIBITIONS,
    Label,
    Polarity,
    read_label,
    without_number,
)
from teamlore_client.importers.rules.tables import read_rows
from teamlore_client.importers.rules.wording import Mark

# `check` does not block on a rule of over 400 characters, and the headings need room too.
_WHOLE_RULE = 320
_WHOLE_FACT = 1000
# A paragraph this short is read like a bullet.
_ONE_LINE = 90
_SHORT_CODE = 160
_MAX_EXAMPLES_LENGTH = 4000
_RULE, _FACT = "constraint", "fact"
# Under a heading that names one of these kinds, every item is of that kind.
_OWN_KINDS = frozenset({"rejection", "decision", "question", "task", "plan"})
_EXAMPLES = (Polarity.BAD_EXAMPLE, Polarity.GOOD_EXAMPLE)
_DESCRIBES = re.compile(
    r"this is an?\b|(?:this|the) "
    r"(?:project|repo|repository|app|application|service|codebase|file|document)"
    r" (?:is|provides|contains|describes)\b|you are (?:an?|the|\w{1,12}ing)\b|see\b|act as\b",
    re.IGNORECASE,
)
_NEGATES = re.compile(r"\b(?:no|not|non|never|out of|avoid|bad|wrong|old)\b|n['’]t", re.IGNORECASE)
# Steps of a how-to, which bind nobody unless they say when.
_STEP = re.compile(
    r"(?:run|install|clone|copy|start|open|build|create|set|configure|execute|check|deploy|launch"
    r"|download|test|generate|go|stop|format|lint|view)\b(?!.{0,200}\b(?:before|after|when))"
    r"|(?!use |prefer )[^:]{1,80}: `",
    re.IGNORECASE,
)
_GLOSSES = re.compile(r"`[^`]{1,200}`(?::| [—–-] )")
_HEADING_RULE = re.compile(r"(?:use|prefer|keep|always|only|follow)\b", re.IGNORECASE)


@dataclass
class _Statement:
    kind: str
    context: Context
    # Without the headings.
    text: str
    line: int
    last_line: int
    examples: str = ""


def read_rules(text: str, *, all_rules: bool, tracks_work: bool) -> Iterator[ImportedMemory]:
    """`all_rules` is for a file such as .cursorrules, and `tracks_work` for a memory bank."""
    nodes = outline(text, by_line=True)
    reader = _Reader(title_of(nodes), keeps_title=all_rules, tracks_work=tracks_work)
    reader.read(nodes, Context(has_rules=all_rules or (False if tracks_work else None)))
    for each in _with_facts_joined(reader.statements):
        fields = {"body": each.examples} if each.examples else {}
        text = each.context.headed(each.text)
        yield ImportedMemory(text, each.kind, each.line, each.last_line, each.text, fields)


class _Reader:
    def __init__(self, title: Node | None, *, keeps_title: bool, tracks_work: bool) -> None:
        self.statements: list[_Statement] = []
        self._title = title
        self._keeps_title = keeps_title
        self._tracks_work = tracks_work
        # The rule that an example would illustrate.
        self._last_rule: _Statement | None = None

    def read(self, nodes: list[Node], context: Context) -> None:
        has_items = any(node.type in ("item", "table", "code") for node in nodes)
        for node in nodes:
            if node.type == "heading":
                self._heading(node, context)
            elif node.type == "lead-in":
                self._lead_in(node, context)
            elif node.type == "code":
                self._code(node, context)
            elif node.type == "table":
                self._table(node, context)
            elif node.type == "item":
                self._item(node, context)
            elif context.polarity in NEGATIVE and (has_items or _is_commentary(node.text)):
                # Beside a list of don'ts, a paragraph comments on the list.
                self._prose(node, replace(context, polarity=None, has_rules=None))
            else:
                self._prose(node, context)

    def _add(self, kind: str, context: Context, text: str, line: int, last_line: int) -> None:
        self.statements.append(_Statement(kind, context, text, line, last_line))
        if kind == _RULE:
            self._last_rule = self.statements[-1]

    def _heading(self, node: Node, context: Context) -> None:
        label = read_label(node.text)
        if not label.is_bare:
            self._last_rule = None
        if rule := _rule_in_heading(node.text, label, context):
            self._add(_RULE, context, rule, node.line, node.line)
            self.read(node.children, _explaining(context, rule))
            return
        if node is self._title and not label.polarity and not _NEGATES.search(label.topic):
            # A title names the project, and "Guidelines" in it says little about any one line.
            is_a_topic = self._keeps_title and label.topic.count(" ") < 3
            is_flat = all(child.type != "heading" for child in node.children)
            has_rules = (is_flat and label.has_rules) or None
            label = replace(label, topic=label.topic if is_a_topic else "", has_rules=has_rules)
        self.read(node.children, context.under(label))

    def _lead_in(self, node: Node, context: Context) -> None:
        *before, last = wording.sentences(node.text)
        if before and wording.depends_on_the_last(last) and not read_label(last).polarity:
            last = f"{before.pop()} {last}"
        if before:
            self.read(
                [replace(node, type="paragraph", text=" ".join(before), children=[])], context
            )
        label = read_label(last)
        if not label.polarity and all(child.type == "code" for child in node.children):
            is_a_step = context.has_rules is None and _STEP.match(wording.plain(last))
            context = replace(context, has_rules=False) if is_a_step else context
            self._item(replace(node, text=last), context)
        elif rule := _rule_in_heading(last, label, context):
            self._add(_RULE, context, rule, node.line, node.last_line)
            self.read(node.children, _explaining(context, rule))
        else:
            self.read(node.children, context.under(label))

    def _item(self, node: Node, outer: Context) -> None:
        label = read_label(node.text)
        blocks = [child for child in node.children if child.type != "code"]
        if node.children and label.is_bare:
            self.read(node.children, outer.under(label))
            return
        if blocks and _is_label(node.text, outer):
            self._lead_in(node, outer)
            return
        context, text = self._in_context(node.text, outer)
        if node.ticked is not None and (self._tracks_work or context.kind in ("task", "plan")):
            kind, text = ("episode", f"Done: {text}") if node.ticked else ("task", text)
            self._add(kind, context, text, node.line, node.last_line)
            self.read(node.children, context.under(Label(text[:_WHOLE_RULE])))
            return
        if node.ticked is not None:
            # A checklist says what must hold each time. It is not work that is waiting.
            context = replace(context, has_rules=True)
        rest = node.children
        if rest and text.endswith(":") and _completes_a_sentence(rest[0]):
            text, rest = f"{text} {_inline(rest[0].text)}", rest[1:]
        self._state(node, context, text, is_item=node.type == "item")
        self.statements[-1].last_line = rest[0].line - 1 if rest else node.end
        self.read(rest, _explaining(context, wording.sentences(context.worded(text))[0]))

    def _prose(self, node: Node, outer: Context) -> None:
        self._state(node, *self._in_context(node.text, outer), is_item=False)

    def _in_context(self, written: str, outer: Context) -> tuple[Context, str]:
        mark, rest = wording.mark_of(written)
        is_a_status = outer.has_rules is False or outer.kind in ("task", "plan")
        if mark and is_a_status and not outer.polarity and not wording.opens_with_an_order(rest):
            return outer, f"{'✅' if mark is Mark.YES else '❌'} {wording.plain(rest)}"
        return outer.of_item(written)

    def _state(self, node: Node, context: Context, text: str, *, is_item: bool) -> None:
        """A short item is one statement. Longer text is split where a new thought begins."""
        is_whole = len(text) <= _WHOLE_RULE and (is_item or context.polarity in NEGATIVE)
        parts = [text] if is_whole else _thoughts(text, is_item=is_item)
        name = wording.split_label(text)[0]
        for number, part in enumerate(parts):
            kind = self._kind(part, context, is_item=is_item or len(text) < _ONE_LINE)
            self._add(kind, context, context.worded(part), node.line, node.last_line)
            if not number:
                # The polarity is the first sentence's. The others speak for themselves.
                topic = name if context.polarity not in NEGATIVE else ""
                context = replace(context.under(Label(topic)), polarity=None)

    def _kind(self, text: str, context: Context, *, is_item: bool) -> str:
        if not context.is_binding or context.polarity in _EXAMPLES:
            return _FACT
        if context.polarity in PROHIBITIONS:
            return _RULE
        if context.kind in _OWN_KINDS and not wording.binds(text):
            return context.kind if is_item else _FACT
        if self._tracks_work and not context.has_rules:
            is_a_rule = wording.binds(text) or bool(_HEADING_RULE.match(text))
        else:
            # A memory bank's "Requirements" are features, but its "Constraints" bind.
            is_listed = not self._tracks_work or context.kind == _RULE
            is_a_rule = _is_a_rule(text, context, is_item=is_item and is_listed)
        if is_a_rule or context.polarity is Polarity.DO:
            return _RULE
        if context.polarity is Polarity.PITFALL:
            return _RULE if wording.is_gerund(text) else "lesson"
        return context.kind if context.kind in ("lesson", "preference") else _FACT

    def _code(self, node: Node, context: Context) -> None:
        caption = "Bad example, do not imitate:\n" if context.polarity in NEGATIVE else ""
        rule = self._last_rule
        is_an_example = context.polarity or context.has_rules or rule is self._last_statement
        if rule and is_an_example and len(rule.examples + node.text) < _MAX_EXAMPLES_LENGTH:
            may_be_bad = not context.polarity and wording.is_negative(rule.text)
            caption = caption or ("May show what not to do:\n" if may_be_bad else "Example:\n")
            rule.examples = f"{rule.examples}\n\n{caption}{node.text}".strip()
        else:
            self._add(_FACT, context, caption + node.text, node.line, node.last_line)

    @property
    def _last_statement(self) -> _Statement | None:
        return self.statements[-1] if self.statements else None

    def _table(self, node: Node, context: Context) -> None:
        is_of_rules = any(read_label(topic).has_rules for topic in context.topics[-1:])
        for line, text, is_rule in read_rows(node, context):
            is_rule = is_rule or is_of_rules or wording.binds(text)
            kind = _RULE if is_rule and context.is_binding and not self._tracks_work else _FACT
            self._add(kind, context, text, line, line)


def _explaining(context: Context, statement: str) -> Context:
    """The context of what is nested under a statement, which it qualifies or explains."""
    topic = statement[:_WHOLE_RULE]
    topics = (*context.topics, topic[:-1] if topic.endswith(":") else topic.rstrip(".") + ".")
    has_rules = context.has_rules and context.polarity not in NEGATIVE
    if wording.is_negative(statement):
        has_rules = None
    # What is nested in an example is part of it.
    is_binding = context.is_binding and context.polarity not in _EXAMPLES
    return replace(
        context, topics=topics, polarity=None, has_rules=has_rules, is_binding=is_binding
    )


def _rule_in_heading(written: str, label: Label, context: Context) -> str | None:
    """The rule that a heading such as "Never use `any`" states by itself."""
    if label.polarity not in (None, Polarity.DO) or label.is_bare or not context.is_binding:
        return None
    own, text = context.of_item(without_number(written))
    text = without_number(text).rstrip(": ")
    words = wording.words_of(text)
    if len(words) < 2 or {"these", "following", "this", "rules"} & set(words):
        return None
    is_negative = wording.is_negative(text)
    if own.polarity in NEGATIVE and not is_negative:
        is_verb = wording.starts_with_a_verb(text, sure=len(words) < 3)
        is_named = own != context or is_verb or (wording.is_gerund(text) and len(words) > 2)
        return own.worded(text) if is_named and own.polarity in PROHIBITIONS else None
    is_whole = len(words) > 2 and not written.rstrip("*_ ").endswith(":")
    is_marked = own != context and own.polarity is Polarity.DO and wording.gives_an_order(text)
    return text if is_whole and (is_negative or is_marked or _HEADING_RULE.match(text)) else None


def _is_label(written: str, context: Context) -> bool:
    """Whether an item only heads those nested in it."""
    text = wording.plain(written)
    if wording.mark_of(written)[0]:
        return False
    if text.endswith((":", "：")):
        return True
    is_a_statement = wording.gives_an_order(text) or wording.binds(text)
    # Under "Avoid", a name such as "Global state" is the thing to avoid.
    return text.count(" ") < 4 and not is_a_statement and context.polarity not in PROHIBITIONS


def _is_commentary(text: str) -> bool:
    text = wording.plain(text)
    is_listed = wording.starts_with_a_verb(text, sure=False) or wording.is_gerund(text)
    return text.endswith(".") and not is_listed and text.count(" ") > 5


def _is_a_rule(text: str, context: Context, *, is_item: bool) -> bool:
    sentences = [each for each in wording.sentences(text) if not _DESCRIBES.match(each)]
    if not sentences or any(map(wording.binds, sentences)):
        return bool(sentences)
    if context.has_rules is False:
        # Among descriptions, "Run the tests: `make test`" names a command and asks for nothing.
        return any(wording.gives_an_order(each) and not _STEP.match(each) for each in sentences)
    if any(map(wording.gives_an_order, sentences)):
        return True
    if context.has_rules and is_item:
        return not _GLOSSES.match(text) or bool(context.topics)
    return any(map(wording.states_a_convention, sentences)) and not _GLOSSES.match(text)


def _thoughts(text: str, *, is_item: bool) -> list[str]:
    """Group sentences, so that each rule keeps its exceptions and reasons."""
    groups: list[str] = []
    for sentence in wording.sentences(text):
        fits = bool(groups) and len(groups[-1] + sentence) <= _WHOLE_RULE
        is_an_order = wording.binds(sentence) or wording.gives_an_order(sentence)
        depends = wording.depends_on_the_last(sentence)
        is_a_reason = fits and is_item and not is_an_order
        if is_a_reason or (groups and depends and len(groups[-1]) < _WHOLE_FACT):
            groups[-1] += f" {sentence}"
        else:
            groups.append(sentence)
    return groups


def _completes_a_sentence(node: Node) -> bool:
    """Whether it is a little code, none of which is marked as wrong."""
    is_short = node.type == "code" and len(node.text) <= _SHORT_CODE
    return is_short and not re.search(
        r"❌|\b(?:bad|wrong|incorrect|avoid|don't)\b", node.text, re.I
    )


def _inline(fenced: str) -> str:
    return ", ".join(f"`{line.strip()}`" for line in fenced.split("\n")[1:-1] if line.strip())


def _with_facts_joined(statements: list[_Statement]) -> list[_Statement]:
    joined: list[_Statement] = []
    facts: dict[tuple[str, ...], _Statement] = {}
    for each in statements:
        fact = facts.get(each.context.topics) if each.kind == _FACT else None
        if fact and len(fact.text + each.text) <= _WHOLE_FACT:
            fact.text += f"\n{each.text}"
            fact.last_line = each.last_line
        else:
            joined.append(each)
            if each.kind == _FACT:
                facts[each.context.topics] = each
    return joined
