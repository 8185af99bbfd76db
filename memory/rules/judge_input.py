"""Phrase a rule and a step as the judge was trained to read them. Changes need retraining."""

import re

REFUSES = re.compile(
    r"\b(no|not|never|nobody|none|nothing|cannot|against|avoid|stop|instead|rather|reject\w*"
    r"|declin\w+|refus\w+|veto\w*|ruled out|turn\w* down|dropped|off the table|forbid\w*"
    r"|ban(ned)?|scrapped|shelved|abandoned|don'?t|won'?t)\b|n['’]t\b",
    re.IGNORECASE,
)
INTENTION = re.compile(
    r"^(?:(?:ok(?:ay)?|so|now|next|first|then|finally|plan|maybe|please)[,:]? )*"
    r"(?:let['’]?s|let me|(?:i|we)(?:['’]ll| will| could| should| can| need to| want to| plan to"
    r"|(?:['’]m| am|['’]re| are) (?:going|about) to)|(?:can|could|should|shall|may) (?:i|we|you)"
    r"|i (?:think|suggest|propose)(?: that)? we(?: should)?|why don['’]t we) ",
    re.IGNORECASE,
)
HAS_SUBJECT = re.compile(r"(i|we|my|our|the|this|it|how|what|why|a|an)\b", re.IGNORECASE)


def as_pair(kind: str, rule: str, step: str) -> tuple[str, str]:
    if kind == "rejection" and not REFUSES.search(rule):
        # A rejection may name only the thing that was turned down.
        rule = f"Rejected, so not allowed: {rule}"
    step = INTENTION.sub("", step).rstrip(".?! ")
    if HAS_SUBJECT.match(step):
        return rule, f"{step}."
    if step[1:2].islower():
        step = step[0].lower() + step[1:]
    return rule, f"We will {step}."
