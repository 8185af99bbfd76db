"""A holder hears that its claim was ended, and nobody else does."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memory.models import Claim
from tests.notices.helpers import Running, act, edit


@pytest.fixture
def task(cast):
    return cast.ada.remember("Migrate the invoices", kind="task")


@pytest.fixture
def holder(cast, task):
    running = Running(cast.triage)
    act(running, task, "claim")
    return running


def test_it_is_told_until_it_acknowledges_that_a_person_took_its_claim(cast, task, holder):
    act(cast.bob, task, "release")
    assert Running(cast.triage, "another").notices() == []
    (notice,) = holder.notices(acknowledge=[])
    assert (notice["change"], notice["memory"]) == ("claim_lost", task["id"])
    assert notice["text"].endswith('invoices" was ended by person:bob. Stop work on it.')
    assert holder.notices(acknowledge=[]) == [notice]
    assert holder.notices(acknowledge=[notice["id"]]) == holder.notices() == []


def test_it_is_told_once_that_another_took_a_claim_that_ran_out(cast, task, holder):
    Claim.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    act(cast.bob, task, "claim")
    assert (holder.changes(), holder.changes()) == (["claim_lost"], [])


def test_the_end_of_a_task_that_it_holds_is_one_notice(cast, task, holder):
    holder.start()
    act(cast.bob, task, "resolve")
    assert (holder.changes(), holder.changes()) == (["resolved"], [])


def test_it_is_not_told_once_it_has_the_task_again(cast, task, holder):
    act(cast.bob, task, "release")
    act(holder, task, "claim")
    assert holder.notices() == []


def test_it_is_told_no_word_of_a_task_that_is_now_hidden(cast, task, holder):
    act(cast.ada, task, "release")
    edit(cast.ada, task, restricted=True)
    (notice,) = holder.notices()
    assert (notice["change"], notice["by"]) == ("unavailable", None)
    assert "invoices" not in notice["text"]
