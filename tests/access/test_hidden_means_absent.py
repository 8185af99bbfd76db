"""Adding records that a caller cannot see changes none of that caller's replies."""

import re

import pytest
import time_machine
from django.utils import timezone
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from tests.access.routes import SAMPLES, SECRET_WORD, content_of, send, undone
from tests.cast import BILLING, SEARCH, Caller, settle

IDENTIFIER = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
# Chosen to collide with the visible world: the same words, keys and entities, and the very text
# that the observer goes on to write.
TEXTS = [
    "A new fact",
    f"{SECRET_WORD} launches in July",
    f"Audit the {SECRET_WORD} ledger",
    f"Do not audit the {SECRET_WORD} ledger again, it is late",
]
WAYS = [
    "restricted",
    "proposal",
    "declined",
    "own scope",
    "other project",
    "other organisation",
    "private conversation",
    "document",
    "another subject",
]
hidden_records = st.tuples(
    st.sampled_from(WAYS),
    st.sampled_from(TEXTS),
    st.sampled_from(["fact", "rejection", "task"]),
    st.sampled_from([None, "launch"]),
)
chosen_then_generated = pytest.mark.parametrize(
    "phases",
    [
        pytest.param([Phase.explicit], id="chosen"),
        pytest.param([Phase.generate, Phase.shrink], id="generated", marks=pytest.mark.slow),
    ],
)


def hide(cast, world, way, text, kind, key):
    fields = {"kind": kind, "key": key, "entities": ["Ledger", "Vault"]}
    pointing = {**fields, "caused_by": [world["task"]]}
    if way == "restricted":
        memory = cast.ada.remember(text, restricted=True, **pointing)
        cast.ada.grant("person:fay", "reader", memory=memory["id"])
        cast.ada.post(f"/memories/{memory['id']}/feedback", {"signal": "useful"})
    elif way in ("proposal", "declined"):
        # A repeat of a visible memory is no new record.
        memory = cast.cleo.remember(f"{text}?", supersedes=[world["task"]], **pointing)
        if way == "declined":
            cast.ada.post(f"/memories/{memory['id']}/decline")
    elif way == "own scope":
        cast.ada.remember(text, "person:ada", **pointing)
    elif way == "other project":
        cast.eve.remember(text, SEARCH, **fields)
    elif way == "other organisation":
        cast.zed.remember(text, **fields)
    elif way == "another subject":
        writer = cast.triage
        writer.remember(text, subject="quinn", **fields)
        writer.say("fresh", text, subject="quinn", shared=True)
        writer.post(
            "/documents", {"scope": BILLING, "subject": "quinn", "title": "T", "text": text}
        )
        writer.post("/recall", {"query": text, "subject": "quinn"})
    elif way == "private conversation":
        cast.ada.say("fresh", text, extract=False)
    else:
        cast.eve.post("/documents", {"scope": SEARCH, "title": "T", "text": text})


class NamingPat(Caller):
    def send(self, method, path, *rest, **options):
        return super().send(
            method, f"{path}{'&' if '?' in path else '?'}subject=pat", *rest, **options
        )


def replies(observer, world, known):
    """Ids that a request makes up anew differ from run to run, so they are masked."""
    found = {}
    for route in SAMPLES:
        with undone():
            response = send(observer, route, world)
            content = IDENTIFIER.sub(
                lambda id: id[0] if id[0] in known else "NEW", content_of(response)
            )
            found[route] = (response.status_code, content)
    return found


@pytest.mark.django_db
@chosen_then_generated
@pytest.mark.parametrize("who", ["a reader", "a writing agent"])
def test_hidden_records_change_no_reply(stage, who, phases):
    cast, world = stage
    # Neither may see proposals. The agent can also try every write.
    observer = cast.dan if who == "a reader" else cast.agent("watcher", cast.bob)
    if who == "a writing agent":
        cast.ada.grant("agent:watcher", "writer", scope=BILLING)
    known = set(world.values())

    with time_machine.travel(timezone.now(), tick=False):
        observer.get("/me")
        before = replies(observer, world, known)

        @settings(max_examples=4, phases=phases)
        @example([(way, TEXTS[place % 4], "fact", "launch") for place, way in enumerate(WAYS)])
        @example([("restricted", text, "rejection", None) for text in TEXTS])
        @example([("restricted", TEXTS[0], "fact", None)])
        @given(st.lists(hidden_records, min_size=3, max_size=8))
        def check(records):
            with undone():
                for record in records:
                    hide(cast, world, *record)
                settle()
                assert replies(observer, world, known) == before

        check()


@pytest.mark.django_db
@chosen_then_generated
@pytest.mark.parametrize("who", ["a bound token", "a call that names a subject"])
def test_one_subjects_records_change_no_reply_for_another(stage, who, phases):
    """One agent serves both, so it wrote what is hidden, with the keys that it goes on to use."""
    cast, world = stage
    if who == "a bound token":
        observer = cast.ada.with_token(agent="triage", subject="pat")
    else:
        observer = NamingPat(cast.triage.token)
    known = set(world.values())

    with time_machine.travel(timezone.now(), tick=False):
        observer.get("/me")
        before = replies(observer, world, known)
        assert "Pat banks" in before["POST context"][1]

        @settings(max_examples=2, phases=phases)
        @example([("another subject", text, "fact", "launch") for text in TEXTS])
        @given(st.lists(hidden_records, min_size=2, max_size=4))
        def check(records):
            with undone():
                for _, *record in records:
                    hide(cast, world, "another subject", *record)
                cast.triage.remember("Quinn has moved to 5 Elm Road", subject="quinn", pinned=True)
                settle()
                assert replies(observer, world, known) == before

        check()
