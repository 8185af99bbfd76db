"""The English words and phrases by which a question shows what it asks for."""

import re
from enum import StrEnum

from memory.ask.changes import Change
from memory.kinds import Kind
from memory.search.terms import terms
from memory.text.dates import MONTH_NAMES, WEEKDAYS


class Wants(StrEnum):
    """The type of the answer."""

    REASON = "reason"
    PERSON = "person"
    TIME = "time"
    AMOUNT = "amount"
    STEPS = "steps"
    YES_OR_NO = "yes or no"
    THING = "thing"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


def _any_of(words: str) -> re.Pattern[str]:
    return _pattern(rf"\b(?:{words})\b")


def _stems(words: str) -> frozenset[str]:
    return frozenset(terms(words))


_CLAUSE = r"(?:^|[,.;:?!-] )(?:(?:and|so|but|ok|hey|hi),? )?"
_INSTRUCTIONS = (
    "(^|(what('s| is| are)|is there|do we have) (the|an?|our) )"
    "(steps|procedure|process|runbook|playbook|checklist|instructions|routine) (for|to)"
    "|(walk|talk|take) me through|(right|best|proper|usual) way|what('s| is) involved|what now"
    "|what (do|should|am) (i|we) (meant to |supposed to |need to |have to )?do"
)
# The first that matches.
ANSWER_TYPES = {
    Wants.REASON: _any_of(
        "(?<!find out )why|how come|reasons?|reasoning|rationale|thinking behind|motivat(ed|ion)"
        "|(is|was|s) (wrong|the problem) with|what (made|led|pushed|drove|convinced) (us|them)"
    ),
    Wants.PERSON: _pattern(rf"{_CLAUSE}(who|whose|whom)\b|\bwhich (team|person)\b"),
    Wants.AMOUNT: _any_of(
        "how (many|much|long(?! ago)|often|big|large|far|soon|old|fast|frequently)"
    ),
    Wants.TIME: _pattern(
        rf"{_CLAUSE}(by |since |until )?(when|what (time|day|date)|how long ago)\b"
    ),
    Wants.STEPS: _any_of(
        f"how (to|(do|does|can|should|would) (i|you|one))|steps|procedure|{_INSTRUCTIONS}"
    ),
    Wants.THING: _any_of("what|whats|which|where|how"),
    Wants.YES_OR_NO: _pattern(
        rf"{_CLAUSE}(is|are|am|was|were|do|does|did|can|could|may|should|will|would|has|have|any)"
        r"(n?'t)?\b"
    ),
}
HISTORY = _any_of("before|previous(ly)?|used to|originally|replaced?|former(ly)?|old|earlier|still")
OPTIONS = _any_of(
    "alternatives?|options?|else|consider(ed)?|instead|besides|other|compared?|evaluated?"
    "|weigh(ed)?|look(ed)? at"
)
# These ask for nothing but the alternatives or the predecessor, so a record must name one.
ONLY_OPTIONS = _any_of("alternatives|(what|which) (other|else)")
ONLY_HISTORY = _pattern(
    r"^(what|which|who|where|how)( \w+){0,3} (did|was|were)\b.{0,80}"
    r"\b(before|previously|originally|replace)\b"
)
WHO = _any_of("who|whose")
# A memory's own date answers these.
PAST_TIME = _any_of("(when|what (date|day|month)) (did|was|were)|since when|how long ago")
PAST_DOER = _any_of(r"whose (idea|call)|who (\w+ed|brought|put|took|got|gave|was behind)")
_VERDICT = (
    r"reject(ed)?|rul(ed?|ing) (it |that )?out|turn(ed)? (it |that )?down|sa(y|id) no( to)?"
    r"|veto(ed)?|refused|declined|(decided?|argument|case) against|sho(o)?t down"
    r"|(on|off) the table|pitch(ed)?|floated|propos(ed?|ing)|push(ed)? for|c[oa]me up(?! with)"
    r"|(been|was it) (through|over|raised)|look(ed)? into|any (history|objections?)( on record)?"
    r"|a candidate|brought up"
)
# The rules and refusals answer these, in words that are seldom the asker's.
PROPOSAL = _any_of(
    "(can|could|should|may|shall|why don't) (we|i)|(what|how) about|suggest(ed)?|proposed?|ideas?"
    "|discussed|considered|come up|tried|an option|thinking (about|of)|(want|like) to|would"
    f"|(ok(ay)?|fine|alright|all right|acceptable) to|allowed|{_VERDICT}"
)
HOW_TO = _any_of(f"how (to|do|does|can|should|would)|steps|procedure|process|{_INSTRUCTIONS}")
# The words around the proposal or the job that a question is about.
AROUND_AN_ACTION = _any_of(
    f"{_VERDICT}|{_INSTRUCTIONS}|(show me )?how (to|do|does|can|should|would)( (i|we|you|one))?"
    "( go about)?"
)
# With "who", "when" or "why", these ask for a decision's author, date or reason.
DECIDING = _any_of(
    r"decid\w+|decisions?|cho(o)?se|pick(ed)?|the call|agreed?|adopt\w*|introduced?|settled?|set"
    r"|propos\w+|(bring|brought) in|(go|went) with|start(ed)? using|signed off|approved|made"
    r"|(came|come) up with|switch(ed)?|moved?|chang(e|ed)|le(ave|ft)|away|stop(ped)? using"
    r"|reject\w*|turn(ed)? down|sa(y|id) no|ruled? out|ban(ned)?|vetoe?d?|scrap(ped)?|drop(ped)?"
    r"|ditch(ed)?|abandon(ed)?|(shoot|shot) down|killed|g[eo]t rid|pass(ed)? on|wrong|problem"
    r"|motivat\w+|led|pushed|drove|convinced"
)
# The noun that it asks for, as in "which port" or "what is the ledger's uptime target".
FOCUS = _pattern(
    r"\b(?:(?:what|who)(?:'s|s| is| are| was| were) (?:the|our|(?:[\w-]+ )?[\w-]+'s)|which|what"
    r"|how (?:many|much)|is there an?)((?: (?!(?:is|are|was|were|do|does|did|can|should|will|has"
    r"|have|of|for|on|in|at|to|with|that|about|we)\b)[\w-]+){1,3})"
)
# The word that says which one is meant, as in "the loyalty service".
MODIFIER = _pattern(
    r"\b(\w+)[ -](?:service|api|app|worker|job|server|cluster|database|queue|pipeline|team|portal"
    r"|gateway|dashboard|module|library|bot|sandbox|environment|office|vendor|provider|logs?)\b"
)
# Each of its words would be dropped as framing.
LOOKS_AFTER = _any_of("looks after")
# Words that frame a question. A record need not hold them in order to answer it.
FRAMING_PHRASES = _any_of(
    "how (long ago|long|often|frequently|soon|far)|these days|at the moment"
    "|quick question|by the way"
)
FRAMING_WORDS = _stems(
    """
    anyone anybody anything someone somebody something everything thing stuff know tell remind
    remember recall please say think idea use need want get go make take come give let like look
    see find exactly actually currently current right still already now really usually normally
    roughly generally ok okay fine allow may might must shall supposed way kind sort reason
    reasoning rationale behind decide decision choose pick adopt settle end rather instead versus
    vs besides else alternative option consider compare evaluate weigh today nowadays quickly
    properly good enough previous previously originally earlier former whats hey hi thanks regard
    around onto suggest discuss
    """
)

# The words that ask for one kind of change. Only the first that matches in each group counts.
CHANGE_CUES = [
    {_any_of(r"decid\w+|decisions?|agreed?|chose|settled?"): Change.DECIDED},
    {
        _any_of(
            r"reject\w*|turn(ed)? down|ruled? out|sa(y|id) no|vetoe?d?|declined?|shot down"
        ): Change.TURNED_DOWN
    },
    {_any_of("lift(ed)?"): Change.LIFTED, _any_of("rules|constraints?|new rule"): Change.NEW_RULE},
    {_any_of(r"learn\w*|lessons?|incidents|outages|(went|go|gone) wrong"): Change.LEARNT},
    {_any_of("replaced?|superseded?|reversed?"): Change.REPLACED},
    {
        _any_of(r"finish\w*|completed?|closed?|resolved?|(got|get|was) done"): Change.FINISHED,
        _any_of("tasks?|plans|questions"): Change.OPENED,
    },
]
ANY_CHANGE = _any_of(
    r"chang(e|es|ed)|happen(ed|ing)?|new|news|updated?s?|going on|went on|miss(ed)?|catch \w+ up"
    r"|recap|summar\w+|digest|recorded|added|latest|up to speed|highlights|rundown|developments"
)
# "Can I deploy the new build on Friday?" asks for no changes.
PERMISSION = _pattern(r"^(can|could|may|should|will|would|am|must) (i|we)\b")
CHANGE_WORDS = _stems(
    """
    change happen new news update going miss catch recap summary summarise summarize digest
    record add latest speed decide decision agree choose settle reject rejection turn down rule
    veto decline lift constraint learn lesson wrong finish complete close resolve done replace
    supersede reverse task plan question open make take get come team project big main key
    important major notable far idea proposal away bring log highlight rundown development shot
    list show quick brief overview back holiday vacation significant worth interesting noteworthy
    service system side area front relate concern put place introduce raise recent write note
    incident outage
    """
)

LISTS = {
    _pattern(rf"^(what|which|list|show|any|are there)\b.*\b({words})\b"): kinds
    for words, kinds in {
        "tasks|todos|to-dos": (Kind.TASK,),
        "open questions|questions (are |remain )?(still )?open": (Kind.QUESTION,),
        "rules|constraints": (Kind.CONSTRAINT, Kind.REJECTION),
        "decisions": (Kind.DECISION,),
        "lessons": (Kind.LESSON,),
        "plans": (Kind.PLAN,),
        "preferences": (Kind.PREFERENCE,),
    }.items()
}
LIST_WORDS = _stems(
    """
    list show task todo to-dos open question rule constraint lesson learn plan preference remain
    outstanding pending exist apply main key important team project
    """
)

# A `topic` is asked all about. A `name` or a `doer` is, if it is written as a name.
ABOUT = _pattern(
    r"(?:(?:can you |please )?tell me (?:more |everything )?about|what(?:'s| is) known about"
    r"|what (?:do|did|can) (?:we|you) (?:know|have|tell me) (?:about|on)|explain|describe"
    r"|anything (?:on|about)|what(?:'s| is) the (?:deal|story|status|latest) (?:with|of|on)"
    r"|where are we (?:with|on)|(?:give me )?(?:an? )?(?:overview|background|rundown) (?:of|on)"
    r") (?P<topic>.+)"
    r"|(?:what|who)(?:'s|s| is| are) (?:exactly )?(?P<name>.+?)"
    r"(?: (?:used |responsible )?for| exactly| again| about|'s (?:role|job|purpose))?"
    r"|what does (?P<doer>.+) (?:do|mean|stand for)"
)
NOT_IN_A_NAME = _pattern(r"\b(of|for|in|on|to|at|with|our|my|and|that|we)\b|'s \w")
AROUND_A_NAME = _pattern(r"^(?:the|a|an) | (?:service|project|tool|system|app|thing)$")
ABBREVIATION = re.compile(r"[A-Z\d]{1,5}(?:'?s)?|[A-Z]+")
MONTHS = _stems(" ".join(MONTH_NAMES))
CALENDAR = MONTHS | _stems(" ".join(WEEKDAYS))
