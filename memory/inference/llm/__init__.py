"""The optional language model: any endpoint that speaks OpenAI's chat protocol.

Callers pass records, never strings, so that text that may not leave the server is refused here.
Every function raises `NoAnswer` when the caller should fall back to the local models.
"""

from memory.inference.llm.client import ask, ask_about, usable
from memory.inference.llm.dialects import instructions_for, schema_of
from memory.inference.llm.errors import CapReached, NoAnswer, Withheld
from memory.inference.llm.operations import Comparison, Sentence, compare, summarize
from memory.inference.llm.records import Record, may_send
from memory.inference.llm.settings import configured
