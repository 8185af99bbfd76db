"""Erasures that sweep through scopes: by a filter, of a value, and of a whole person.

Each counts only what the eraser can see, since a count of hidden matches would let them be
guessed. What the eraser cannot see goes only when the request says so.
"""

from memory.write.sweeps.by_filter import erase_matching
from memory.write.sweeps.by_person import erase_person
from memory.write.sweeps.by_value import erase_value
from memory.write.sweeps.plan import Erased

__all__ = ["Erased", "erase_matching", "erase_person", "erase_value"]
