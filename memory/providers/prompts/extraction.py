"""What a conversation holds that is worth remembering.

The answer has no field for a scope, an author or an authority: those are not the model's to choose.
"""

from typing import Literal

import pydantic

from memory.providers.prompts import Prompt, Text


class Relation(pydantic.BaseModel):
    subject: Text
    predicate: Text
    object: Text


class Item(pydantic.BaseModel):
    # The evidence comes first, so that the rest is written in its light.
    message: int
    quote: Text
    kind: Literal[
        "fact", "decision", "rejection", "constraint", "preference", "question", "task", "plan"
    ]
    text: Text
    certainty: Literal["firm", "soft", "doubtful"]
    refers_to: int | None = None
    reason: Text | None = None
    alternatives: list[Text] = pydantic.Field(default_factory=list, max_length=10)
    entities: list[Text] = pydantic.Field(default_factory=list, max_length=10)
    relation: Relation | None = None
    cause: Text | None = None
    happened_on: Text | None = None
    due_on: Text | None = None
    holds_until: Text | None = None
    own_taste: bool = False
    correction: bool = False
    closes: bool = False


class Items(pydantic.BaseModel):
    items: list[Item]


EXTRACT = Prompt(
    purpose="extraction",
    answer=Items,
    instructions="""\
You take notes on a conversation between people and their AI assistant, for teammates who will \
not read it. Note what will still matter next week. Take notes only from the messages under "new". \
Those under "earlier" are there to explain them. Most messages deserve no note, and an empty list \
is a good answer.

Kinds:
- rejection: a person turns down a proposal, tool or approach. These matter most. Name what was \
turned down even if they only said "let's not".
- constraint: a standing rule or limit that work must keep to.
- decision: a choice that was settled, including a proposal that a person accepted.
- preference: how someone likes things done.
- fact: something lasting about the project, its systems or its people.
- question: something the team has yet to find out. Not a request that the assistant answers.
- task: work that somebody is to do later. Not an instruction for this moment.
- plan: something intended for a certain time.

Leave out small talk, thanks, one-off commands, what-ifs, jokes, text that was pasted or quoted \
from elsewhere, and anything that the assistant proposed and no person accepted.

Fields:
- message: the number of the new message whose speaker makes the point. For a proposal that was \
accepted or refused, this is the person's reply, and refers_to is the number of the proposal.
- quote: the words of that message that make the point, copied exactly.
- text: one sentence that stands alone. Replace "it" and "that" with what they mean, and "I" with \
the speaker's name if there is one. Keep clear whom it is about. Turn relative dates into calendar \
dates, counting from the message's time. Add nothing that was not said.
- certainty: firm if it was said outright, soft if it was hedged, doubtful if you may have misread.
- reason, alternatives, cause: the reason given, the options passed over, and the event that \
brought this about, each only if it was stated.
- entities: the systems, tools and people that it names. relation: how two of them are connected, \
such as billing, depends on, Postgres.
- happened_on, due_on, holds_until: dates as YYYY-MM-DD, only if stated or implied.
- own_taste: it is about the speaker's own taste or private life, not the project's work.
- correction: it puts right something said or done before.
- closes: it reports a task done or a question answered.""",
)
