import json

from tests.cast import BILLING, settle
from tests.database import stored_anywhere
from tests.subjects.helpers import IN_BILLING, context, logged, profile, recalled, store_everything

ANN = "ann-7741"


def export(caller, query=""):
    return caller.send("GET", f"/export?{IN_BILLING}&{query}").getvalue()


def test_an_erasure_takes_all_of_one_subjects_and_nothing_else(cast):
    ids = store_everything(cast.triage, ANN, "Zorblat")
    cast.triage.patch(f"/memories/{ids['memory']}", {"version": 1, "text": "It came back"})
    cast.bob.remember("Zorblat, restricted", subject=ANN, restricted=True)
    cast.cleo.remember("Zorblat, proposed", subject=ANN)
    cast.helper.say("private", "I live in Zorblat", subject=ANN, extract=False)
    cast.bob.say("gone", "Zorblat", subject=ANN, extract=False)
    cast.bob.delete("/conversations/gone")
    context(cast.dan, subject=ANN, task="Zorblat", window={"used": 99, "size": 100})
    context(cast.bob, subject=ANN, task="Zorblat", window={"used": 99, "size": 100})
    store_everything(cast.triage, "ben", "Lima")
    settle()
    before = (
        export(cast.ada, "subject=ben").splitlines()[1:],
        cast.triage.get("/traces?subject=ben"),
    )

    preview = cast.ada.delete(f"/subjects/{ANN}?{IN_BILLING}&dry_run=true")
    assert preview["receipt"] is None and stored_anywhere("zorblat")
    erased = cast.ada.delete(f"/subjects/{ANN}?{IN_BILLING}")

    assert erased == preview | {"dry_run": False, "receipt": erased["receipt"]}
    assert [erased[name] for name in ("conversations", "messages", "documents", "traces")] == [
        2,
        2,
        1,
        3,
    ]
    assert [row["object"] for row in logged(cast.ada, "erasure.completed")] == [erased["receipt"]]
    assert stored_anywhere("zorblat") == stored_anywhere(ANN) == []
    after = export(cast.ada, "subject=ben").splitlines()[1:], cast.triage.get("/traces?subject=ben")
    assert after == before
    profile(cast.ada, ANN, status=404)


def test_an_erasure_stays_in_its_scope_and_the_subject_may_return(cast):
    for scope in (BILLING, "org"):
        store_everything(cast.bob if scope == BILLING else cast.ada, ANN, "Oslo", scope)
    file = export(cast.ada)
    context(cast.ada, subject=ANN)
    assert cast.ada.delete(f"/subjects/{ANN}?scope=org&dry_run=true")["traces"] == 1
    cast.ada.delete(f"/subjects/{ANN}?{IN_BILLING}")
    assert cast.ada.get(f"/subjects/{ANN}?scope=org")["memory_count"] == 1
    assert cast.ada.post(f"/import?{IN_BILLING}", file) == {"added": 0, "skipped": 3}
    store_everything(cast.bob, ANN, "Oslo")
    assert profile(cast.ada, ANN)["memory_count"] == 1


def test_exports_hold_one_subject_all_for_an_admin_or_none(cast):
    for subject, word in ((None, "Depot"), ("ann", "Oslo"), ("ben", "Lima")):
        store_everything(cast.triage, subject, word)
    cast.ada.remember("Only a label", labels={"user_id": "cy"})

    def words(file):
        return [word for word in ("Oslo", "Lima", "Depot") if word.encode() in file]

    assert words(export(cast.dan, "subject=ann")) == ["Oslo"]
    assert words(export(cast.bob)) == ["Depot"]
    assert words(export(cast.ada.with_token(subject="ben"))) == ["Lima"]
    assert cast.zed.post(f"/import?{IN_BILLING}", export(cast.ada))["added"] == 10
    assert [row["id"] for row in cast.zed.get(f"/subjects?{IN_BILLING}")["results"]] == [
        "ann",
        "ben",
    ]
    assert words(str(recalled(cast.zed, "parcel invoice", subject="ann")).encode()) == [
        "Oslo",
        "Depot",
    ]


def test_an_export_from_before_subjects_gives_mem0s_users_theirs(cast):
    said = {"role": "user", "name": "u1", "content": "My parcel is in Oslo"}
    cast.ada.say("mem0-1", said, extract=False)
    cast.ada.remember("The parcel went to Oslo", labels={"user_id": "u1"})
    cast.ada.remember("A parcel takes two days", labels={"agent_id": "shop"})
    rows = [json.loads(line) for line in export(cast.ada).splitlines()]
    old = "\n".join(json.dumps({k: v for k, v in row.items() if k != "subject"}) for row in rows)
    cast.zed.post(f"/import?{IN_BILLING}", old.encode())
    assert recalled(cast.zed, "parcel") == ["A parcel takes two days"]
    assert len(recalled(cast.zed, "parcel", subject="u1")) == 3


def test_an_erasure_ends_the_tokens_that_are_bound_to_the_subject_there(cast):
    bound = cast.ada.with_token(subject=ANN, default_scope=BILLING, name="For Zorblat")
    other = cast.ada.with_token(subject="ben", default_scope=BILLING)
    store_everything(bound, None, "Zorblat")
    bound.call(
        "POST", "/memories", {"text": "Zorblat again"}, headers={"Idempotency-Key": f"{ANN}-1"}
    )
    cast.ada.delete(f"/subjects/{ANN}?scope=org")
    assert bound.get("/me")["subject"] == ANN

    cast.ada.delete(f"/subjects/{ANN}?{IN_BILLING}")

    bound.get("/me", status=401)
    assert other.get("/me")["subject"] == "ben"
    assert stored_anywhere("zorblat") == stored_anywhere(ANN) == []


def test_a_message_that_could_not_be_read_is_still_unread_after_an_import(cast):
    cast.ada.say("chat", "私は小麦アレルギーです。", subject=ANN)
    settle()
    cast.zed.post(f"/import?{IN_BILLING}", export(cast.ada))
    assert profile(cast.ada, ANN)["unread"] == profile(cast.zed, ANN)["unread"] == 1
