import pytest

from teamlore_client import Teamlore
from tests.client.network import Relay
from tests.client.workstation import StandIns, Workstation


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """Every test runs in a home folder and a repository of its own."""
    return Workstation(tmp_path, monkeypatch)


@pytest.fixture
def stand_ins(machine):
    return StandIns(machine)


@pytest.fixture
def ada(organisation):
    """The admin's client, in a new organisation that has the project `billing`."""
    with Teamlore(organisation.url, organisation.token) as lore:
        lore.create_project("billing")
        yield lore


@pytest.fixture
def signed_in(machine, organisation, ada):
    machine.lore("login", organisation.url, input=organisation.token)
    return machine


@pytest.fixture
def connected(signed_in):
    signed_in.lore("connect", "claude-code", "--scope", "project:billing")
    return signed_in


@pytest.fixture
def relay(server):
    relay = Relay(server.url)
    yield relay
    relay.stop()
