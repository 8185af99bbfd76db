import pytest

from bench.context import important
from bench.context.team import Team


@pytest.mark.slow
def test_nine_in_ten_of_the_cases_are_met_among_500_other_memories(db, models):
    outcomes = list(important.outcomes(Team("cases"), "test"))
    met = {outcome.task for outcome in outcomes if outcome.in_context}
    assert met >= {"Book the next flight to Singapore", "migrate the orders table"}
    assert len(met) >= 0.9 * len(outcomes) >= 27
