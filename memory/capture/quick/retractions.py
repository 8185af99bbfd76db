"""Finds "scratch that", "forget the figure" and "that rule is lifted" in a user's turn."""

import re
from collections.abc import Iterator

from memory.capture.pieces import sentences_of
from memory.capture.prose import asserted_blocks
from memory.capture.types import Quote, Retraction, Turn
from memory.text.private import asks_not_to_store

LONGEST_SENTENCE = 400

_LEAD = (
    r"(?:^|[,;:—–-] )(?:(?:actually|oh|oops|wait|no|sorry|hmm|ok(?:ay)?|please|and|just|so"
    r"|(?:can|could) you|you can|on second thoughts?),? ){0,3}"
)
_ENDS_CLAUSE = r"(?= ?(?:[,.;:!—–-]|please\b|$))"
_JUST_SAID = (
    r"(?:that|this|it|all that|that last \w+(?: \w+)?|the last (?:message|bit|part|rule|thing)"
    r"|my (?:last|previous) \w+|what I (?:just )?(?:said|wrote|told you)|I (?:ever )?said that)"
)
_UNDOES = re.compile(
    rf"{_LEAD}(?:(?:scratch|strike|disregard|ignore|cancel|forget(?: about)?|never ?mind)"
    rf" {_JUST_SAID}|never ?mind|nvm|I take (?:that|it) back|I(?:['’]ve| have)? changed my mind"
    rf"|I misspoke){_ENDS_CLAUSE}",
    re.IGNORECASE,
)
_FORGETS = re.compile(
    rf"{_LEAD}(?:forget|(?:disregard|ignore|scratch)(?= what I (?:said|told you))"
    r"|(?:remove|delete|erase|drop)(?= [^.]{1,80} from (?:your |the )?(?:\w+ )?(?:memory|notes))"
    r"|(?:do not|don['’]?t) (?:remember|(?:store|save|keep|record)(?= what I (?:said|told you))))"
    r" (?=(?:about |everything |all )?(?:the|that|what|my|our|I|those|his|her|their)\b)",
    re.IGNORECASE,
)
_RULE = r"(?:rule|ban|freeze|restriction|constraint|embargo|moratorium|policy|requirement)"
_LIFTS = re.compile(
    rf"\b{_RULE}\b[^.;?]{{0,80}}?(?:\b(?:is|has been|was)|['’]s) (?:now |hereby |officially )?"
    r"(?:lifted|over|gone|ended|dropped|withdrawn|revoked|cancell?ed|obsolete|void)"
    rf"(?! (?:if|when|once|after|until|on|in|next|tomorrow|for|\d))\b"
    rf"|\b{_RULE}\b[^.;?]{{0,80}}? (?:no longer (?:applies|holds|stands)"
    r"|(?:does not|doesn['’]t) (?:apply|hold) any ?more)(?! (?:to|if|when|for|in|on)\b)"
    rf"|(?:{_LEAD}|\b(?:I['’]m|I am|we['’]re|we are|we['’]ve|we have|we|I) )"
    r"(?:lift(?:ing|ed)?|drop(?:ping|ped)|scrap(?:ping|ped)?|revok(?:e|ing|ed)|withdraw(?:ing|n)?)"
    rf" (?:the|that|this|my|our) (?:[\w'’-]+ ){{0,4}}{_RULE}\b"
    r"|\b(?:is|are) (?:allowed|permitted) (?:again|now)\b|\b(?:is|are) now (?:allowed|permitted)\b",
    re.IGNORECASE,
)
_UNSURE = re.compile(
    r"\?$|\b(?:if|when|once|until|unless|whether|maybe|perhaps|probably|might|will|would|should"
    r"|could|think|guess|hope|wish|heard|says?|said|claims?|not true|only|just for|for now"
    r"|this (?:once|time))\b",
    re.IGNORECASE,
)


def retractions_in(turn: Turn) -> Iterator[Retraction]:
    for block in asserted_blocks(turn.text):
        for sentence in sentences_of(block):
            if len(sentence) <= LONGEST_SENTENCE and (found := _retraction(turn.id, sentence)):
                yield found


def _retraction(turn_id: str, sentence: str) -> Retraction | None:
    quote = Quote(turn_id, sentence)
    if _LIFTS.search(sentence) and not _UNSURE.search(sentence):
        return Retraction(quote=quote, about=sentence, lifts=True, reaches_back=True)
    if undoes := _UNDOES.search(sentence):
        return Retraction(quote=quote, about=sentence[undoes.end() :])
    if forgets := _FORGETS.search(sentence):
        return Retraction(quote=quote, about=sentence[forgets.end() :], reaches_back=True)
    return Retraction(quote=quote, about="") if asks_not_to_store(sentence) else None
