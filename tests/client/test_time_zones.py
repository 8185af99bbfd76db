"""Each client sends its machine's time zone."""

import json
import time

import pytest

from teamlore_client import Teamlore
from teamlore_client.hooks import api
from teamlore_client.zones import machine_zone

SCOPE = "project:billing"


@pytest.fixture
def set_zone():
    with pytest.MonkeyPatch.context() as patch:

        def set_to(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield set_to
    time.tzset()


def test_the_zone_is_named_where_it_can_be_and_has_its_offset(set_zone, tmp_path):
    for setting, sent in {
        "Asia/Tokyo": "Asia/Tokyo, +0900",
        ":/usr/share/zoneinfo/Asia/Tokyo": "Asia/Tokyo, +0900",
        "<-03>3": "-0300",
        "": "+0000",
    }.items():
        set_zone(setting)
        assert machine_zone() == sent


def test_the_sdk_the_command_the_bridge_and_the_hooks_send_it(signed_in, organisation, set_zone):
    set_zone("Asia/Tokyo")
    url, token, query = organisation.url, organisation.token, "what happened on 15 July 2022"
    with Teamlore(url, token) as lore, Teamlore(url, token, time_zone="UTC") as in_utc:
        lore.remember("Use Go.", kind="decision", scope=SCOPE, occurred_at="2022-07-14T20:00:00Z")
        assert len(lore.recall(query)["results"]) == 1
        assert in_utc.recall(query)["results"] == []
    assert len(api.call(url, token, "POST", "/recall", {"query": query})["results"]) == 1
    assert "2022-07-15" in signed_in.lore("recall", query).stdout
    parameters = {"name": "recall", "arguments": {"query": query}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters}
    assert "2022-07-15" in signed_in.lore("mcp", input=json.dumps(call)).stdout
