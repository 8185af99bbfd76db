"""Files a careful reader's notes on a document. They have the lowest authority, `external`."""

from collections.abc import Mapping

from lorecore.errors import Conflict, Invalid
from memory.capture.careful.evidence import Verifier
from memory.capture.filing import Outcome, scaled_confidence
from memory.capture.types import PUBLISH_CONFIDENCE, ExtractedNote, Quote
from memory.inference.prompts.extraction import Answer, Note
from memory.kinds import RULES, Kind
from memory.models import Authority, Document, Memory, Status
from memory.write import document_notes, drafts, notes, supersession
from memory.write.remember import remember
from permissions.actor import Actor

KINDS = (Kind.DECISION, Kind.LESSON, *RULES)


class DocumentFiler:
    def __init__(
        self, actor: Actor, document: Document, verifier: Verifier, memories: Mapping[str, Memory]
    ) -> None:
        """`memories` are those that the reader was shown and that have not changed since."""
        self.actor = actor
        self.document = document
        self.verifier = verifier
        self.memories = memories
        self.outcome = Outcome()
        # Whatever has become of their memories, these passages are not noted again in other words.
        self.noted = document_notes.cited_spans(document)

    def file(self, answer: Answer, *, reader: str) -> None:
        provenance = {"via": "document", "reader": "careful", "extractor": reader}
        for note in answer.notes:
            with self.outcome.or_dropped(note.text):
                new = self._add(self._checked(note), provenance)
                for ref in dict.fromkeys(note.replaces):
                    with self.outcome.or_dropped(f"replace {ref}"):
                        self._replace(ref, new)
        for change in answer.changes:
            with self.outcome.or_dropped(f"{change.action} {change.memory}"):
                raise Invalid("A reading of a document only adds notes.")

    def _checked(self, note: Note) -> ExtractedNote:
        if note.kind not in KINDS:
            raise Invalid("A document yields only decisions, rejections, constraints and lessons.")
        extracted = self.verifier.extract(note)
        start, end = self._span(extracted.quote)
        if any(first < end and start < last for first, last in self.noted):
            raise Conflict("An earlier reading has already noted this passage.")
        return extracted

    def _add(self, note: ExtractedNote, provenance: Mapping[str, str]) -> Memory:
        memory, outcome = remember(
            actor=self.actor,
            draft=drafts.Draft(
                scope=self.document.scope.label,
                kind=note.kind,
                text=note.text,
                reason=note.reason,
                alternatives=note.alternatives,
                entities=note.entities,
                paths=note.paths,
                occurred_at=self.verifier.by_id[note.quote.turn_id].at,
                valid_until=note.valid_until,
                confidence=scaled_confidence(note, Authority.EXTERNAL),
                external=True,
                origin=drafts.Origin(
                    propose=note.confidence < PUBLISH_CONFIDENCE,
                    provenance=provenance,
                    unless_erased=True,
                ),
            ),
        )
        document_notes.cite(memory, self.document, self._span(note.quote))
        if outcome != "duplicate":
            self.outcome.added.append(memory)
        return memory

    def _replace(self, ref: str, new: Memory) -> None:
        """A document replaces only what another document said. Otherwise it opens a conflict."""
        old = self.memories.get(ref)
        if old is None:
            raise Conflict("The reading showed no such memory, or it has changed since.")
        # Repeating a person's memory does not give the document that person's authority.
        if old == new or new.authority != Authority.EXTERNAL:
            return
        if new.occurred_at < old.occurred_at:
            raise Conflict("The memory is newer than the passage that would replace it.")
        old = notes.replace_or_contest(
            actor=self.actor, new=new, old=old, speaker_authority=Authority.EXTERNAL
        )
        if old.status == Status.SUPERSEDED:
            self.outcome.ended.append(old)
        elif supersession.conflict_edges([new, old]).exists():
            self.outcome.conflicts.append(old)

    def _span(self, quote: Quote) -> tuple[int, int]:
        passage = self.verifier.by_id[quote.turn_id]
        start = int(passage.id) + max(passage.text.find(quote.text), 0)
        return start, start + len(quote.text)
