"""Validates and files a careful reader's answer, which is untrusted input."""

import json
from collections.abc import Mapping

import pydantic

from lorecore.errors import Conflict, Invalid
from memory.capture.careful.evidence import Verifier
from memory.capture.filing import Filing
from memory.inference.prompts.extraction import Answer, Change, Note
from memory.models import Memory
from memory.models.memories import Withdrawal
from memory.write import notes

MOST_NOTES = 100
MOST_CHANGES = 500
MOST_FAULTS_NAMED = 5


def parse(answer: object) -> Answer:
    """From a JSON object, or from its text."""
    try:
        parsed = Answer.model_validate_json(
            answer if isinstance(answer, str) else json.dumps(answer)
        )
    except pydantic.ValidationError as error:
        faults = (
            f"{'.'.join(map(str, ['answer', *fault['loc']]))[:100]}: {fault['msg']}."
            for fault in error.errors()[:MOST_FAULTS_NAMED]
        )
        raise Invalid(" ".join(faults)) from None
    if len(parsed.notes) > MOST_NOTES or len(parsed.changes) > MOST_CHANGES:
        raise Invalid(f"answer: give at most {MOST_NOTES} notes and {MOST_CHANGES} changes.")
    return parsed


class AnswerFiler:
    def __init__(self, filing: Filing, verifier: Verifier, memories: Mapping[str, Memory]) -> None:
        """`memories` are those that the reader was shown and that have not changed since."""
        self.filing = filing
        self.verifier = verifier
        self.memories = memories
        self.supported: set[Memory] = set()

    def file(self, answer: Answer, *, rereading: bool) -> None:
        for note in answer.notes:
            with self.filing.outcome.or_dropped(note.text):
                self._add(note)
        for change in answer.changes:
            with self.filing.outcome.or_dropped(f"{change.action} {change.memory}"):
                self._change(change)
        if rereading:
            for ref, memory in self.memories.items():
                if _is_note(ref) and memory not in self.supported and self._is_current(memory):
                    with self.filing.outcome.or_dropped(f"withdraw {ref}"):
                        self.filing.withdraw(memory, Withdrawal.BY_READER)

    def _add(self, note: Note) -> None:
        extracted = self.verifier.extract(note)
        new = self.filing.add(extracted)
        self.supported.add(new)
        for ref in dict.fromkeys(note.replaces):
            with self.filing.outcome.or_dropped(f"replace {ref}"):
                old = self._memory(ref)
                if old == new or not self._is_current(old):
                    continue
                if not _is_note(ref):
                    self.filing.replace(old, new, extracted.quote)
                else:
                    self.filing.withdraw(old, Withdrawal.REWORDED, reworded_as=new)

    def _change(self, change: Change) -> None:
        memory = self._memory(change.memory)
        if change.action == "keep" or memory in self.supported:
            self.supported.add(memory)
            if change.action == "keep" and change.evidence and not _is_note(change.memory):
                self.filing.cite(memory, self.verifier.quote_in_excerpt(change.evidence))
        elif not self._is_current(memory):
            return
        elif change.action == "withdraw" and self._is_open_note(memory):
            self.filing.withdraw(memory, Withdrawal.BY_READER)
        else:
            self.filing.end(memory, self.verifier.quote_in_excerpt(change.evidence))

    def _memory(self, ref: str) -> Memory:
        if ref not in self.memories:
            raise Conflict("The reading showed no such memory, or it has changed since.")
        return self.memories[ref]

    def _is_current(self, memory: Memory) -> bool:
        return memory not in self.filing.outcome.ended

    def _is_open_note(self, memory: Memory) -> bool:
        filing = self.filing
        return notes.open_notes(filing.sender, filing.conversation).filter(id=memory.id).exists()


def _is_note(ref: str) -> bool:
    return ref.startswith("n")
