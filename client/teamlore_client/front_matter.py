"""YAML front matter as JSON values, however it is written."""

import json
from typing import Any

import yaml

from teamlore_client.text import one_line

_DEEPEST = 100
_LONGEST_NUMBER = 1000
_MOST_ADDED_BY_ALIASES = 100_000


class Loader(yaml.SafeLoader):
    """Times stay the strings that they were written as."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(":timestamp")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class _Excessive(Exception):
    pass


def load(text: str) -> Any:
    """Raises ValueError with the cause. Its line counts the opening `---`."""
    try:
        loader = Loader(text)
        if (root := loader.get_single_node()) is None:
            return {}
        _check_size(root, len(text) + _MOST_ADDED_BY_ALIASES)
        return json.loads(json.dumps(loader.construct_document(root), allow_nan=False))
    except _Excessive as error:
        cause = str(error)
    except RecursionError:
        cause = "is nested too deeply"
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" on line {mark.line + 2}" if mark else ""
        problem = one_line(str(getattr(error, "problem", None) or error), 200)
        cause = f"is not valid YAML{place} ({problem})"
    except Exception:
        # PyYAML lets through whatever converting a value raises, as for `!!bool maybe`.
        cause = "holds a value that is not text, a finite number, a list or a mapping"
    raise ValueError(f"the front matter {cause}")


def _check_size(root: yaml.Node, room: int) -> None:
    """Before anything is built: ten lines of aliases can stand for gigabytes."""
    waiting = [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        room -= len(node.value)
        if room < 0:
            raise _Excessive("repeats too much through its aliases")
        if depth > _DEEPEST:
            raise _Excessive("is nested too deeply")
        if isinstance(node, yaml.MappingNode):
            waiting += [(child, depth + 1) for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            waiting += [(child, depth + 1) for child in node.value]
        elif node.tag.endswith(":int") and len(node.value) > _LONGEST_NUMBER:
            raise _Excessive("holds a number with too many digits")
