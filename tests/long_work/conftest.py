import psycopg
import pytest
from django.db import connection


@pytest.fixture
def other_connection(transactional_db):
    """Its locks stand for a long transaction's."""
    with psycopg.connect(**_parameters(), autocommit=True) as other:
        yield other


def _parameters():
    known = connection.get_connection_params()
    return {name: known[name] for name in ("dbname", "user", "host", "port") if name in known}
