SCOPE = "project:billing"


def test_overview_digest_and_pinned_questions(signed_in, ada):
    rule = ada.remember("No MongoDB.", kind="rejection", reason="We need joins.", scope=SCOPE)
    for command, heading in (("overview", "## Rules"), ("digest", "## Turned down")):
        printed = signed_in.lore(command, "--scope", SCOPE).stdout
        assert all(words in printed for words in (heading, "Why: We need joins.", rule["url"]))
    for_a_model = signed_in.lore("overview", "--scope", SCOPE, "--budget", "200").stdout
    assert for_a_model.startswith("<teamlore-context>")
    assert signed_in.json("digest", "May 2020", "--scope", SCOPE)["sections"] == []
    pinned = ada.pin_question("Why joins?", scope=SCOPE)
    assert list(ada.pinned_questions(scope=SCOPE)) == [pinned]
    ada.unpin_question(pinned["id"])
    assert list(ada.pinned_questions()) == []
    assert len(ada.impact(scope=SCOPE, weeks=3)["weeks"]) == 3
