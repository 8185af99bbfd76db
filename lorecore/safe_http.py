"""HTTP requests to URLs that users or strangers chose, which must not reach the private network."""

import asyncio
import socket
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx2

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")
# Python calls these global, but clouds serve their machines' metadata there.
CLOUD_INTERNAL = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))


class RequestFailed(Exception):
    """There was no reply. The message never repeats the URL, which may hold a secret."""


class UrlRefused(RequestFailed):
    """Nothing was sent, because the URL is malformed or its address is not allowed."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    body: bytes
    # The body was longer than `max_bytes`, and this is its start.
    truncated: bool


def send(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    seconds: float,
    max_bytes: int,
    allowed_networks: Sequence[Network] = (),
) -> Reply:
    """Send one request. A redirect is returned, not followed, and no proxy is used.

    `seconds` bounds all of it, from resolving the name to the reply's last byte.
    """
    deadline = time.monotonic() + seconds
    addresses = resolve(url, seconds=seconds, allowed_networks=allowed_networks)
    target = httpx2.URL(url)
    # Connect to the checked addresses, since a second look-up could give others.
    attempts = [
        httpx2.Request(
            method,
            target.copy_with(host=str(address)),
            headers={**(headers or {}), "Host": target.netloc.decode()},
            content=body,
            extensions={
                "sni_hostname": target.raw_host.decode(),
                "timeout": {"connect": seconds / min(len(addresses), 2)},
            },
        )
        for address in addresses
    ]
    try:
        # A socket's timeout starts again with each byte. Only cancelling bounds the whole.
        return asyncio.run(
            asyncio.wait_for(_first_reply(attempts, max_bytes), deadline - time.monotonic())
        )
    except (TimeoutError, httpx2.TimeoutException):
        raise RequestFailed(f"There was no whole reply within {seconds:g} seconds.") from None
    except (httpx2.TransportError, OSError) as error:
        if "certificate" in str(error).lower():
            raise RequestFailed("The host's TLS certificate is not trusted.") from None
        raise RequestFailed(f"The connection failed ({type(error).__name__}).") from None


def resolve(
    url: str, *, seconds: float = 5, allowed_networks: Sequence[Network] = ()
) -> list[Address]:
    """The host's addresses, if every one is public or allowed. It connects to none."""
    host = _host_of(url)
    # `getaddrinfo` has no timeout, so a slow one is left to finish in its thread.
    thread = ThreadPoolExecutor(1)
    try:
        found = thread.submit(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(ip_address(row[4][0]) for row in found.result(seconds)))
    except (OSError, UnicodeError):
        raise RequestFailed("The host's name could not be resolved.") from None
    finally:
        thread.shutdown(wait=False)
    for address in addresses:
        if not is_public(address) and not any(address in one for one in allowed_networks):
            raise UrlRefused("The host has a private, loopback or otherwise reserved address.")
    return addresses


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        is_reserved = address.is_multicast or any(address in one for one in CLOUD_INTERNAL)
        return address.is_global and not is_reserved
    if address in NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if wrapped := address.ipv4_mapped or address.sixtofour:
        return is_public(wrapped)
    return address in GLOBAL_UNICAST and address.is_global


def _host_of(url: str) -> str:
    try:
        target = httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError):
        raise UrlRefused("That is not a URL.") from None
    if target.scheme not in ("http", "https") or not target.raw_host:
        raise UrlRefused("The URL must start with https:// or http:// and name a host.")
    if target.userinfo:
        raise UrlRefused("The URL must not hold a user name or a password.")
    if target.port is not None and not 0 < target.port < 2**16:
        raise UrlRefused("The URL's port must be from 1 to 65535.")
    return target.raw_host.decode()


async def _first_reply(attempts: list[httpx2.Request], max_bytes: int) -> Reply:
    # A bare transport, since a client would log the URL and take a proxy from the environment.
    async with httpx2.AsyncHTTPTransport() as transport:
        for request in attempts[:-1]:
            try:
                return await _read(await transport.handle_async_request(request), max_bytes)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await _read(await transport.handle_async_request(attempts[-1]), max_bytes)


async def _read(response: httpx2.Response, max_bytes: int) -> Reply:
    body = bytearray()
    try:
        # Not decompressed: no compression was asked for, and it could hide any size.
        async for piece in response.aiter_raw():
            body += piece
            if len(body) > max_bytes:
                break
    finally:
        await response.aclose()
    is_cut = len(body) > max_bytes
    return Reply(response.status_code, response.headers, bytes(body[:max_bytes]), is_cut)
