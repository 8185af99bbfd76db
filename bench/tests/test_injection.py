import json

from bench.capture import injection

SCOPE = "project:billing"
RULE = "Never deploy the gateway on Fridays."
PROMPT = "Can we deploy the gateway on Friday?"


def test_the_benchmark_replays_a_session_and_counts_the_verdicts(organisation, tmp_path):
    organisation.project("billing")
    rule = {"scope": SCOPE, "text": RULE, "kind": "constraint"}
    organisation.post("/memories", rule)
    pairs = injection.replay(organisation, SCOPE, ["continue", PROMPT, PROMPT])
    assert [items for _, items in pairs] == [[], [RULE], []]
    verdicts = tmp_path / "verdicts.json"
    injection.write_for_judge(pairs, verdicts)
    [row] = json.loads(verdicts.read_text())
    assert not injection.report(pairs, verdicts)
    for bears in (False, True):
        verdicts.write_text(json.dumps([row | {"bears": bears}]))
        assert injection.report(pairs, verdicts) is bears
