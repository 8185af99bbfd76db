"""The optional language model: any endpoint that speaks OpenAI's chat protocol.

Callers hand over records, never strings, so that what may not leave the server is refused here.
Every function raises `NoAnswer` when the local path should be taken instead.
"""

from memory.inference.llm.client import ask, ask_about, usable
from memory.inference.llm.dialects import instructions_for, schema_of
from memory.inference.llm.errors import CapReached, NoAnswer, Withheld
from memory.inference.llm.material import Record, may_send
from memory.inference.llm.questions import Comparison, Sentence, compare, summarize
from memory.inference.llm.settings import configured

__all__ = [
    "CapReached",
    "Comparison",
    "NoAnswer",
    "Record",
    "Sentence",
    "Withheld",
    "ask",
    "ask_about",
    "compare",
    "configured",
    "instructions_for",
    "may_send",
    "schema_of",
    "summarize",
    "usable",
]
