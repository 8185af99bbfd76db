import ssl

import pytest
from django.core.exceptions import ImproperlyConfigured
from kombu import Connection

from teamlore.addresses import broker_url, networks


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("", ssl.CERT_REQUIRED),
        ("?ssl_ca_certs=ours.pem", ssl.CERT_REQUIRED),
        ("?ssl_cert_reqs=none", ssl.CERT_NONE),
    ],
)
def test_the_broker_checks_valkeys_certificate_unless_told_not_to(query, wanted):
    unopened = Connection(broker_url(f"rediss://valkey.example/0{query}"))
    assert unopened.ssl["ssl_cert_reqs"] == wanted


def test_allowed_networks_are_addresses_or_ranges():
    assert list(map(str, networks(["10.1.0.0/16", " ::1"]))) == ["10.1.0.0/16", "::1/128"]
    with pytest.raises(ImproperlyConfigured, match=r"TEAMLORE_ALLOWED_NETWORKS: 'hooks\.internal'"):
        networks(["hooks.internal"])
