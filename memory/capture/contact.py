"""Finds an address, phone number or email address that an end user gives as their own.

The quick reader keeps only statements, but these mostly come as a request or a bare answer. If one
were missed, the old value would stay in the profile.
"""

import re
from collections.abc import Iterator, Sequence

from memory.capture.pieces import sentences_of
from memory.capture.prose import asserted_blocks
from memory.capture.types import ExtractedNote, Found, Quote, Turn
from memory.kinds import Kind
from memory.text.private import may_be_confided
from memory.write.reconcile import attributes, pairs
from memory.write.reconcile.cues import any_of

CONFIDENCE = 0.9
WORDS_IN_AN_ADDRESS_LINE = 4

_WHICH = r"(?:(?:new|current|home|full|delivery|shipping|postal|billing|work|contact|mobile) )?" * 2
_DETAIL = r"(?:(?:e-?mail )?address|e-?mail|(?:tele)?phone(?: number)?|number|mobile|cell)"
_ASKS_FOR_ONE = re.compile(
    rf"\b(?:your|the(?= new )) (?P<detail>{_WHICH}{_DETAIL})(?:,? please)?[?.]", re.IGNORECASE
)
_LEAD_IN = re.compile(r"(?:(?:sure|yes|ok|okay|of course)[,.!] )?(?:it['’]?s |it is )?", re.I)
# "Send it to 5 Elm Road" may be for one parcel, and "I wrote to a@b.test" names somebody else's.
_IS_THEIRS = any_of(
    rf"""(?:my|my old|our|new|wrong|correct|right)
    {_WHICH}(?:{_DETAIL}|details|place|house|flat|apartment),
    change of address, forget the \w+ address, address(?=:), bought an? (?:house|flat|apartment),
    (?:I|we)(?:['’]ve| have)?(?: just| now| recently)? (?:moved?|live),
    from now on, going forward, in (?:the )?future,
    (?:['’]m|am|we['’]re|we are) (?:now )?at, no\W+it['’]?s,
    (?:call|ring|text|reach|contact|e-?mail|write to) (?:me|us)"""
)


def with_details(
    found: Sequence[Found], new: Sequence[Turn], earlier: Sequence[Turn]
) -> list[Found]:
    """What the quick reader found, and the details that it missed. Raises ModelUnavailable."""
    result: list[Found] = []
    for before, turn in zip([earlier[-1] if earlier else None, *new], new, strict=False):
        items = [item for item in found if item.quote.turn_id == turn.id]
        for note in _details_in(turn, before) if turn.role == "user" else ():
            known = (_values(item.text) for item in items if isinstance(item, ExtractedNote))
            if _values(note.text).difference(*known):
                items = [*(item for item in items if not _is_a_part(item, note)), note]
        result += items
    return result


def _details_in(turn: Turn, before: Turn | None) -> Iterator[ExtractedNote]:
    if may_be_confided(turn.text):
        return
    is_reply = before and before.role == "assistant"
    asked = _ASKS_FOR_ONE.search(before.text[-pairs.LONGEST :]) if before and is_reply else None
    for block in asserted_blocks(turn.text):
        sentences = _with_whole_addresses(block)
        for at, sentence in enumerate(sentences):
            if len(sentence) > pairs.LONGEST or not attributes.holds_a_value(sentence):
                continue
            wordings = [[sentence], sentences[max(at - 1, 0) : at + 1], sentences[at : at + 2]]
            texts = [" ".join(map(_on_one_line, some)) for some in wordings]
            answer = _LEAD_IN.sub("", texts[0], count=1)
            if asked and _starts_with_a_value(answer):
                texts[0] = f"My {asked['detail'].lower()} is {answer}"
            # The sentences round it may say that it is a gift's, or a sister's.
            lead = _on_one_line(sentences[at - 1]) if at else ""
            around = " ".join([lead, texts[0], *sentences[at + 1 : at + 2]]).strip()
            for text, quoted in zip(texts, wordings, strict=True):
                is_own = len(text) <= pairs.LONGEST and _IS_THEIRS.search(text)
                if is_own and _values(text) & _values(around):
                    others = [each for each in quoted if each != sentence]
                    yield _note(text, [Quote(turn.id, each) for each in (sentence, *others)])
                    break


def _note(text: str, quotes: Sequence[Quote]) -> ExtractedNote:
    return ExtractedNote(
        kind=Kind.FACT, text=text, quotes=tuple(quotes), confidence=CONFIDENCE, first_person=True
    )


def _with_whole_addresses(block: str) -> list[str]:
    """Its sentences, with the short lines under a street as a part of that one."""
    spans: list[tuple[int, int]] = []
    in_address = False
    for sentence in sentences_of(block):
        last_end = spans[-1][1] if spans else 0
        start = block.find(sentence, last_end)
        is_line = block[last_end:start].count("\n") == 1 and sentence[-1] not in ".!?"
        if in_address and is_line and len(sentence.split()) <= WORDS_IN_AN_ADDRESS_LINE:
            spans[-1] = spans[-1][0], start + len(sentence)
        else:
            spans.append((start, start + len(sentence)))
            in_address = bool(attributes.STREET.search(sentence))
    return [block[start:end] for start, end in spans]


def _on_one_line(sentence: str) -> str:
    text = ", ".join(line.strip(" ,\r") for line in sentence.split("\n"))
    return text if text.endswith((".", "!", "?", ":")) else f"{text}."


def _starts_with_a_value(text: str) -> bool:
    street = re.sub(r"(?i)^(?:flat|apartment|apt\.?|unit) \w+, ", "", text)
    return any(one.match(street) for one in (attributes.STREET, attributes.EMAIL, attributes.PHONE))


def _values(text: str) -> set[attributes.Value]:
    stated = (value for _, values in attributes.values_in(text) for value in values)
    return {value for value in stated if not value.has_ended}


def _is_a_part(item: Found, whole: ExtractedNote) -> bool:
    """Whether the item is only a fragment of the contact detail, such as the street alone."""
    is_a_value = isinstance(item, ExtractedNote) and attributes.holds_a_value(item.text)
    return is_a_value and item.quote.text.strip() in whole.quote.text
