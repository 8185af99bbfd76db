"""Loads YAML front matter as JSON values, with limits on size and depth."""

import json
from typing import Any

import yaml

from teamlore_client.text import one_line

_MAX_DEPTH = 100
_MAX_NUMBER_LENGTH = 1000
_MAX_ADDED_BY_ALIASES = 100_000


class Loader(yaml.SafeLoader):
    """Leaves timestamps as strings."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(":timestamp")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class _TooLarge(Exception):
    pass


def load(text: str) -> Any:
    """Raises ValueError with the cause. Line numbers in it count the opening `---`."""
    try:
        loader = Loader(text)
        if (root := loader.get_single_node()) is None:
            return {}
        _check_size(root, len(text) + _MAX_ADDED_BY_ALIASES)
        return json.loads(json.dumps(loader.construct_document(root), allow_nan=False))
    except _TooLarge as error:
        cause = str(error)
    except RecursionError:
        cause = "is nested too deeply"
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" on line {mark.line + 2}" if mark else ""
        problem = one_line(str(getattr(error, "problem", None) or error), 200)
        cause = f"is not valid YAML{place} ({problem})"
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        # PyYAML does not wrap errors from converting a value, such as `!!bool maybe`.
        cause = "holds a value that is not text, a finite number, a list or a mapping"
    raise ValueError(f"the front matter {cause}")


def _check_size(root: yaml.Node, budget: int) -> None:
    """Check the size before building values, since a few aliases can expand to gigabytes."""
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        budget -= len(node.value)
        if budget < 0:
            raise _TooLarge("repeats too much through its aliases")
        if depth > _MAX_DEPTH:
            raise _TooLarge("is nested too deeply")
        if isinstance(node, yaml.MappingNode):
            stack += [(child, depth + 1) for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            stack += [(child, depth + 1) for child in node.value]
        elif node.tag.endswith(":int") and len(node.value) > _MAX_NUMBER_LENGTH:
            raise _TooLarge("holds a number with too many digits")
