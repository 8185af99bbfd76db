"""An answer: its lines, and the numbered citations that they share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memory.ask.lines import Line, Source
from memory.models import Memory


class Citation(NamedTuple):
    # From 1, in the order in which the answer first cites them.
    number: int
    source: Source


@dataclass(frozen=True)
class Answer:
    # If it is not answered, one line that says so.
    lines: list[Line]
    answered: bool = True
    # Whether a language model wrote the lines.
    is_prose: bool = False

    @cached_property
    def _citations(self) -> dict[str, Citation]:
        sources = {source.url: source for line in self.lines for source in line.sources}
        return {url: Citation(at, one) for at, (url, one) in enumerate(sources.items(), start=1)}

    @property
    def cited(self) -> list[Citation]:
        return list(self._citations.values())

    @property
    def memories(self) -> list[Memory]:
        records = (citation.source.record for citation in self.cited)
        return [record for record in records if isinstance(record, Memory)]

    @property
    def cited_lines(self) -> list[tuple[Line, list[Citation]]]:
        return [
            (line, [self._citations[url] for url in dict.fromkeys(one.url for one in line.sources)])
            for line in self.lines
        ]

    @property
    def text(self) -> str:
        """Plain text, with a marker such as [1] for each citation."""
        return (" " if self.is_prose else "\n").join(self._rows())

    def _rows(self) -> Iterator[str]:
        heading = ""
        for line, citations in self.cited_lines:
            if line.heading and line.heading != heading:
                yield f"{line.heading}:"
            heading = line.heading
            markers = "".join(f"[{citation.number}]" for citation in citations)
            yield f"{'- ' if heading else ''}{line.with_warnings} {markers}".rstrip()
