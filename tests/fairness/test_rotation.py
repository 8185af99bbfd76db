"""The order of turns, whatever the queue."""

from itertools import islice
from uuid import uuid4

from memory import queues
from memory.models import IndexEntry
from memory.queues import Lane, Rotation
from tests.cast import SEARCH

ACME, RIVAL, THIRD = uuid4(), uuid4(), uuid4()


def lane(organisation, *, bulk=False):
    return Lane(organisation, uuid4(), bulk)


def take(rotation, lanes, turns):
    return [next(rotation.turns(lanes)) for _ in range(turns)]


def test_more_scopes_win_an_organisation_no_more_turns():
    first, second, other = lane(ACME, bulk=True), lane(ACME, bulk=True), lane(RIVAL, bulk=True)
    assert take(Rotation(), [first, second, other], 6) == [
        first,
        other,
        second,
        other,
        first,
        other,
    ]


def test_live_work_goes_before_any_bulk_until_it_is_a_backlog_itself():
    own, other, flood = lane(ACME, bulk=True), lane(RIVAL, bulk=True), lane(ACME)
    rotation, lanes = Rotation(), [own, other, flood]
    assert take(rotation, lanes, queues.MOST_LIVE_TURNS) == [flood] * queues.MOST_LIVE_TURNS
    assert take(rotation, lanes, 4) == [other, flood, other, flood]
    newcomer = lane(THIRD)
    assert take(rotation, [*lanes, newcomer], 2) == [newcomer, newcomer]
    # Once the flood has drained, its organisation's live work goes first again.
    assert take(rotation, [own, other], 2) == [other, own]
    assert take(rotation, lanes, 2) == [flood, flood]


def test_a_lane_with_nothing_due_passes_its_turn_on():
    stuck, working = lane(ACME), lane(RIVAL, bulk=True)
    assert list(islice(Rotation().turns([working, stuck]), 2)) == [stuck, working]


def test_a_slice_holds_what_fits_and_never_nothing():
    assert [queues.slice_length(sizes, 10) for sizes in ([], [99, 1], [4, 6, 1])] == [0, 1, 2]


def test_past_the_most_lanes_every_scope_is_still_reached(cast, monkeypatch):
    monkeypatch.setattr(queues, "MOST_LANES", 2)
    cast.ada.remember("One")
    cast.eve.remember("Two", SEARCH)
    cast.zed.remember("Three")
    ids = sorted(IndexEntry.objects.values_list("scope_id", flat=True))
    for place, start in enumerate(ids):
        monkeypatch.setattr(queues, "uuid4", lambda start=start: start)
        found = {each.scope_id for each in queues.lanes(IndexEntry, "embedder = 0")}
        assert found == set((ids * 2)[place + 1 : place + 3])
