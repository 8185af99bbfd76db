"""Requests go only to this file's own stand-in. Other addresses are only classified."""

import gzip
import socket
import time
from ipaddress import ip_address, ip_network

import pytest

from lorecore import safe_http
from lorecore.safe_http import RequestFailed, UrlRefused
from tests.web_host import web_host

LOOPBACK = [ip_network("127.0.0.1")]
PUBLIC = ["1.2.3.4", "172.32.0.1", "2a00::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"]
NOT_PUBLIC = [
    *("0.0.0.0", "127.9.9.9", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.7.7"),
    *("100.64.0.1", "192.0.0.77", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
    *("::", "::1", "fe80::1", "fec0::1", "fd12::1", "ff0e::1", "2001:db8::1", "2001::1"),
    *("::10.0.0.1", "::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::"),
]


@pytest.fixture
def host():
    with web_host() as host:
        host.pages["/"] = (200, {}, b"hello")
        yield host


@pytest.fixture
def names(monkeypatch):
    """A name server for `stand-in.test`, which gives the listed answers one after another."""
    answers, real = [], socket.getaddrinfo

    def look_up(name, *arguments, **options):
        found = answers.pop(0) if name in ("stand-in.test", b"stand-in.test") else [name]
        return [row for one in found for row in real(one, *arguments, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


def get(url, **options):
    defaults = {"seconds": 60, "max_bytes": 100, "allowed_networks": LOOPBACK}
    return safe_http.send("GET", url, **defaults | options)


def test_which_addresses_are_public():
    assert [one for one in PUBLIC + NOT_PUBLIC if safe_http.is_public(ip_address(one))] == PUBLIC


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_written(host, name):
    with pytest.raises(UrlRefused, match="private, loopback"):
        get(f"http://{name}:{host.server_port}/", allowed_networks=[])
    assert host.requests == []


@pytest.mark.parametrize(
    "url", ["", "ftp://{}/", "http:///", "http://a:b@{}/", "http://{}00000/", "http://{}/\n"]
)
def test_a_malformed_url_is_refused(host, url):
    with pytest.raises(UrlRefused):
        get(url.format(host.url.removeprefix("http://")))
    assert host.requests == []


def test_the_name_is_resolved_once_and_kept_as_the_host(host, names, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", host.url)
    names += [["127.0.0.1"], []]
    site = f"stand-in.test:{host.server_port}"
    reply = safe_http.send(
        "POST", f"http://{site}/?a", body=b"x", seconds=60, max_bytes=5, allowed_networks=LOOPBACK
    )
    assert (reply.status, reply.body, reply.truncated) == (200, b"hello", False)
    [sent] = host.requests
    assert (sent.path, sent.headers["Host"], sent.body) == ("/?a", site, b"x")
    assert names == [[]]


def test_one_forbidden_address_among_a_names_addresses_refuses_it(host, names):
    names.append(["127.0.0.1", "::ffff:127.0.0.1"])
    with pytest.raises(UrlRefused):
        get(f"http://stand-in.test:{host.server_port}/")
    assert host.requests == []


def test_a_redirect_is_not_followed(host):
    host.pages["/old"] = (307, {"Location": f"{host.url}/"}, b"")
    assert get(f"{host.url}/old").status == 307
    assert [sent.path for sent in host.requests] == ["/old"]


def test_a_reply_is_cut_at_its_limit_and_never_decompressed(host):
    def endless(out):
        out.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            out.write(b"x" * 1000)

    packed = gzip.compress(bytes(10_000))
    host.pages |= {"/": endless, "/packed": (200, {"Content-Encoding": "gzip"}, packed)}
    reply = get(host.url)
    assert (reply.body, reply.truncated) == (b"x" * 100, True)
    assert get(f"{host.url}/packed").body == packed


def test_headers_that_trickle_in_do_not_extend_the_time(host):
    def trickle(out):
        out.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        while True:
            out.write(b"x")
            time.sleep(0.05)

    host.pages["/"] = trickle
    with pytest.raises(RequestFailed, match=r"within 0\.3 seconds"):
        get(host.url, seconds=0.3)


def test_the_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    real = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *rest, **options: real("127.0.0.1", *rest, **options)
    )
    with web_host(tls=tmp_path) as host:
        host.pages["/"] = (200, {}, b"hello")
        with pytest.raises(RequestFailed, match="certificate"):
            get(host.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(host.certificate))
        assert get(host.url).body == b"hello"
        with pytest.raises(RequestFailed, match="certificate"):
            get(f"https://stand-in.test:{host.server_port}/")
