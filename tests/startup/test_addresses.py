import ssl

import pytest
from kombu import Connection

from teamlore.addresses import broker_url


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
