import pytest
from django.core.exceptions import ImproperlyConfigured

from teamlore.variables import number

NAME = "TEAMLORE_TRACE_DAYS"


@pytest.mark.parametrize(("given", "read"), [("", 14), (" ", 14), ("0", 0), ("1e3", 1000)])
def test_a_number_is_read_as_written_or_else_is_the_default(monkeypatch, given, read):
    monkeypatch.setenv(NAME, given)
    assert number(float, NAME, 14) == read


@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("given", ["many", "2 weeks", "-1", "nan", "inf"])
def test_a_wrong_number_is_named(monkeypatch, kind, given):
    monkeypatch.setenv(NAME, given)
    with pytest.raises(ImproperlyConfigured, match=f"{NAME} must be a"):
        number(kind, NAME, 14)
