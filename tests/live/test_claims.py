"""Claims under real concurrent requests."""

from functools import partial

from tests.live.test_races import at_once


def test_exactly_one_of_many_claimants_wins_even_among_copies_of_one_agent(admin):
    agents = [admin.agent(f"coder{number}", "writer") for number in range(4)]
    for number, claimants in enumerate([agents * 3, agents[:1] * 12] * 3):
        path = f"/memories/{admin.remember(f'Job {number}', kind='task')['id']}/claim"
        replies = at_once([partial(one.http.post, path, json={"seconds": 60}) for one in claimants])
        assert sorted(reply.status_code for reply in replies) == [200, *[409] * 11]
        [holder] = [reply.json()["holder"] for reply in replies if reply.is_success]
        assert all(holder in reply.json()["detail"] for reply in replies if reply.is_error)


def test_concurrent_retries_of_one_request_all_get_its_claim(admin):
    path = f"/memories/{admin.remember('Job', kind='task')['id']}/claim"
    replies = at_once([partial(admin.http.post, path, headers={"Idempotency-Key": "one"})] * 8)
    assert len({reply.raise_for_status().json()["id"] for reply in replies}) == 1
