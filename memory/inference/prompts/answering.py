"""The prompt that turns an answer's records into prose."""

from memory.inference.prompts import Prompt
from memory.inference.prompts.summaries import Summary

ANSWER = Prompt(
    purpose="answers",
    answer=Summary,
    instructions="""\
You look after a team's shared memory. Answer the `question` from the `sources` in at most six \
short sentences, with the direct answer first. For a decision, give its reason, who made it and \
when, the alternatives and what it replaced, as far as the sources say.

For each sentence, list the numbers of the sources that support it, and then write it. A sentence \
that no source supports must be left out. Copy names, numbers, dates and identifiers exactly. Keep \
every negation. Where sources disagree, give both sides. Each sentence must make sense alone.""",
)
