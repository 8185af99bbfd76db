import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorecore import limits
from memory.api.memory_inputs import MemoryInput
from tests.cast import BILLING


def nested(depth):
    return b'{"scope":"org","text":"x","metadata":' + b'{"a":' * depth + b"1" + b"}" * depth + b"}"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not valid JSON"),
        (b'{"text": "\xff"}', 400, "not valid JSON"),
        (b'{"text": "x", "importance": NaN}', 400, "finite"),
        (b'{"text": "x", "metadata": {"a": 1e999}}', 400, "finite"),
        (b"7", 400, "Expected an object"),
        (b"null", 400, "Expected an object"),
        (nested(64), 400, "nested"),
        (b"[" * 200_000, 400, "nested"),
        (b"[" + b"[]," * 600_000 + b"[]]", 413, "values"),
        (b" " * (limits.BODY_BYTES + 1), 413, "bytes"),
        ({"scope": "org", "text": "x", "colour": "red"}, 400, "colour"),
        ({"scope": "org", "text": "x", "authority": "confirmed"}, 400, "authority"),
        ({"scope": "org", "text": " \n"}, 400, "text"),
        ({"scope": "org", "text": 7}, 400, "text"),
        ({"scope": "org", "text": "x", "kind": "rumour"}, 400, "kind: Choose one of fact"),
        ({"scope": "org", "text": "x", "tags": ["a", {}]}, 400, "tags[1]"),
        ({"scope": "org", "text": "x", "relation": {"subject": "a"}}, 400, "relation.predicate"),
        (
            {"scope": "org", "text": "x", "occurred_at": "0001-01-01T00:00+09:00"},
            400,
            "occurred_at",
        ),
        ({"scope": "org", "text": "x", "importance": 10**400}, 400, "importance"),
        ({"scope": "org", "text": "x", "importance": "nan"}, 400, "importance"),
        ({"scope": "billing", "text": "x"}, 400, "project:NAME"),
        ({"text": "x"}, 400, "scope"),
        ({"scope": "org", "text": "x" * (limits.TEXT + 1)}, 413, "text"),
        ([{}] * (limits.BATCH + 1), 413, "1,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_write_names_its_cause_and_stores_nothing(cast, body, status, cause):
    response = cast.ada.send("POST", "/memories", body)
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]
    assert cast.ada.texts() == []


def test_input_at_the_limits_is_stored(cast):
    cast.ada.post("/memories", nested(63), status=201)
    cast.ada.post("/memories", b"\xef\xbb\xbf" + b'{"scope": "org", "text": "BOM"}', status=201)
    commas = {"scope": "org", "title": "Table", "text": '"a",' + "," * limits.JSON_VALUES}
    cast.ada.post("/documents", commas, status=201)


@pytest.mark.parametrize(
    "query",
    ["colour=red", "since__gt=2026", "since=soon", "limit=0", "limit=201", "limit=1&limit=2",
     "cursor=x", "cursor=WyJhIiwiYiJd", "kind=rumour", "author=ada", "scope=%00"],
)  # fmt: skip
def test_a_filter_that_is_not_understood_is_refused(cast, query):
    cast.ada.get(f"/memories?{query}", status=400)


def test_nul_and_half_an_emoji_are_cleaned(cast):
    item = {"scope": BILLING, "text": "ok\x00 \ud83d", "metadata": {"a\x00": "b\x00"}}
    cleaned, _ = cast.ada.post("/memories", [item, {"scope": BILLING, "text": "Rest"}])["results"]
    assert (cleaned["text"], cleaned["metadata"]) == ("ok \ufffd", {"a": "b"})
    assert cast.ada.texts("tag=a%00b") == []
    cast.ada.get("/entities/%00x", status=404)


def test_unknown_routes_methods_and_hosts_get_problem_documents(cast):
    assert cast.ada.get("/nothing", status=404)["code"] == "not_found"
    assert cast.ada.call("PUT", "/memories", status=405)["code"] == "method_not_allowed"
    assert cast.ada.get("/me", headers={"Host": "evil.test"}, status=400)["code"] == "unknown_host"
    assert cast.ada.get("/me/") == cast.ada.get("/me")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=5,
)


def test_no_value_of_any_field_causes_a_500(cast):
    @settings(max_examples=150)
    @given(st.sampled_from(sorted(MemoryInput().fields)), JSON)
    def check(field, value):
        body = json.dumps({"scope": BILLING, "text": "x", field: value}).encode()
        assert cast.ada.send("POST", "/memories", body).status_code in (200, 201, 400, 404)

    check()


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ({"tags": list(map(str, range(200)))}, {"tags": ["one more"]}, 413),
        ({"valid_from": "2099-06-01T00:00:00Z"}, {"valid_until": "2099-01-01T00:00:00Z"}, 400),
    ],
)
def test_a_repeat_cannot_add_what_one_write_could_not_hold(cast, first, second, status):
    memory = cast.ada.remember("The freeze", **first)
    [field] = second
    assert field in cast.ada.remember("The freeze", status=status, **second)["detail"]
    assert cast.ada.read(memory)["version"] == 1
