"""Ways to damage a file. `--hypothesis-profile=thorough` tries many more than a usual run."""

import json
import re

from hypothesis import strategies as st

# As JSON text, since Python could not write some of them.
ODD_JSON = [
    *("null", "true", "false", "0", "-1", "7", "0.5", '""', '" "', '"x"', "[]", "{}", "[[]]"),
    *("[null]", '["x", 7]', '{"a": []}', '{"type": "text", "text": 7}', '{"": null}'),
    *("NaN", "-Infinity", "1e999", "1e308", "2147483646", "2147483648", "9" * 30, "9" * 5000),
    *(r'"\ud83d"', r'"a\u0000b"', r'"\u0000"', r'{"\udc00\u0000": 1}', r'"\u001b[2J"', '"nan"'),
    *('"0001-01-01T00:00:00+14:00"', '"9999-12-31T23:59:59-12:00"', '"2026-02-30"', '"1e400"'),
    *('"1000-01-01T00:00:00Z"', '"9998-12-31T00:00:00Z"', "253402300800", '"2026-W01"'),
    f'"{"x" * 5000}"',
    *("[" * depth + "]" * depth for depth in (70, 600, 850, 900, 930, 5000)),
    '{"a":' * 600 + "1" + "}" * 600,
]
ODD_YAML = [
    *("", "~", "7", "yes", "[]", "{}", "a: b", "[a, [b]]", "{a: {1: 2}}", "{[a]: b}", "'", "|"),
    *(".nan", "-.inf", "0x" + "f" * 5000, "9" * 5000, "1" + ":59" * 200 + ".5", "0b_", "=", "<<"),
    *("2026-02-30", "0001-01-01T00:00:00+14:00", "2026-01-01T00:00:00+99:00", "{2026-01-01: a}"),
    *("!!bool x", "!!int ''", "!!float ''", "!!timestamp x", "!!binary eA==", "!!set {a}"),
    *("!!omap [a: 1]", "!!python/name:id", "!x y", "*none", "&a [*a]", "&a {<<: *a}", "{<<: 7}"),
    *(r'"\ud83d"', r'"a\0b"', r'"\UFFFFFFFF"', "archive", "a/b", "..", "x" * 70_000),
    *("[" * depth + "]" * depth for depth in (70, 300)),
]
MARKDOWN = [
    *("a", "é東", " ", "    ", "\t", "\n", "\n\n", "\r", "\0", "\x0c", "\x85", "\u2028", "\xa0"),
    *("- ", "* ", "1. ", "> ", "# ", "## Rules\n", "---\n", "===\n", "```", "|", "|-|\n", ":"),
    *("[ ] ", "[x] ", "[a]: ", "<div>", "<!--", "-->", "~~", "  - Why: ", "00:00", "(23:59 pm"),
    *("<!-- 12345678-other 0123456789ab -->", "<!-- lore sync ", "teamlore:\n", "<!-- end -->"),
]
markdown = st.lists(st.sampled_from(MARKDOWN), max_size=25).map("".join)


def front_matter(*names):
    lines = st.tuples(st.sampled_from(names), st.sampled_from(ODD_YAML)).map(": ".join)
    return st.lists(lines, min_size=1, max_size=3).map(lambda lines: "\n".join(lines) + "\n")


def _places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


@st.composite
def mutated(draw, records):
    """Each record as JSON, after a few values were replaced, dropped or taken from elsewhere."""
    records = json.loads(json.dumps(records))
    for _ in range(draw(st.integers(1, 3))):
        if not (places := list(_places(records))):
            break
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        match draw(st.sampled_from(["replace", "replace", "drop", "borrow"])):
            case "replace":
                holder[key] = f"<odd {draw(st.integers(0, len(ODD_JSON) - 1))}>"
            case "drop":
                del holder[key]
            case "borrow":
                # From a field of the same name, this makes repeated ids, and parents in a cycle.
                alike = [other[name] for other, name in places if name in (key, "id")]
                holder[key] = json.loads(json.dumps(draw(st.sampled_from(alike))))
    return [
        re.sub(r'"<odd (\d+)>"', lambda found: ODD_JSON[int(found[1])], json.dumps(record))
        for record in records
    ]


@st.composite
def corrupted(draw, content):
    """With a few bytes overwritten, added or lost, or with its end cut off."""
    content = bytearray(content)
    junk = st.binary(min_size=1, max_size=4) | st.sampled_from([b"\xff" * 4, bytes(2), b"\x0e"])
    for _ in range(draw(st.integers(1, 3))):
        start, new = draw(st.integers(0, len(content))), draw(junk)
        lost = draw(st.sampled_from([len(new)] * 6 + [0, 20, len(content)]))
        content[start : start + lost] = new
    return bytes(content)
