"""Prometheus metrics. No label names an organisation, a scope or a person."""

import asyncio
import hmac
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from pathlib import Path
from typing import Any, cast

import prometheus_client as prometheus
import psutil
import psycopg
import redis
from django import db
from django.conf import settings
from prometheus_client import multiprocess
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from memory import background
from permissions.models import Organisation
from teamlore.observability import tasks
from teamlore.operations import connection, heartbeats

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
REQUESTS = prometheus.Counter(
    "teamlore_requests", "Requests answered.", ["method", "route", "status"]
)
REQUEST_SECONDS = prometheus.Histogram(
    "teamlore_request_seconds", "Time to answer.", ["method", "route"], buckets=BUCKETS
)
OPEN_SOCKETS = prometheus.Gauge(
    "teamlore_open_sockets", "Websockets open now.", multiprocess_mode="livesum"
)


class Installation(Collector):
    """Figures of the whole installation, which are the same from every web process."""

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("teamlore_up", "Whether a service answers.", labels=["service"])
        for service, read in (("postgres", _from_postgres), ("valkey", _from_valkey)):
            try:
                yield from read()
            except (psycopg.Error, db.Error, redis.RedisError):
                up.add_metric([service], 0)
            else:
                up.add_metric([service], 1)
        yield up


def _from_postgres() -> Iterator[Metric]:
    with connection.direct() as database:
        [(size,)] = database.execute("SELECT pg_database_size(current_database())")
    yield GaugeMetricFamily("teamlore_database_bytes", "The database's size.", value=size)
    totals: Counter[str] = Counter()
    try:
        for organisation in Organisation.objects.all():
            totals.update(background.pending(organisation))
    finally:
        db.connection.close()
    pending = GaugeMetricFamily("teamlore_pending", "Unfinished background work.", labels=["chore"])
    for task, count in totals.items():
        pending.add_metric([task], count)
    yield pending


def _from_valkey() -> Iterator[Metric]:
    client = connection.valkey()
    alive = GaugeMetricFamily("teamlore_processes", "Processes with a heartbeat.", labels=["role"])
    for role in heartbeats.ROLES:
        alive.add_metric([role], heartbeats.count_alive(client, role))
    yield alive
    for name, meaning, key, labels in (
        ("teamlore_tasks", "Tasks finished.", tasks.COUNTS, ["task", "outcome"]),
        ("teamlore_task_seconds", "Time spent in tasks.", tasks.SECONDS, ["task"]),
    ):
        family = CounterMetricFamily(name, meaning, labels=labels)
        for field, value in cast(dict[bytes, bytes], client.hgetall(key)).items():
            family.add_metric(field.decode().split(), float(value))
        yield family


def is_enabled() -> bool:
    return bool(settings.TEAMLORE_METRICS_TOKEN)


def render() -> bytes:
    registry = prometheus.CollectorRegistry(auto_describe=False)
    if shared := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for file in Path(shared).glob("gauge_live*.db"):
            if not psutil.pid_exists(int(file.stem.rpartition("_")[2])):
                file.unlink(missing_ok=True)
        multiprocess.MultiProcessCollector(registry)
    else:
        registry.register(prometheus.REGISTRY)
    registry.register(Installation())
    return prometheus.generate_latest(registry)


async def respond(scope: MutableMapping[str, Any], send: Callable[[Any], Awaitable[None]]) -> None:
    given = dict(scope["headers"]).get(b"authorization", b"")
    headers = [(b"content-type", b"text/plain; version=0.0.4; charset=utf-8")]
    if hmac.compare_digest(given, f"Bearer {settings.TEAMLORE_METRICS_TOKEN}".encode()):
        status, body = 200, await asyncio.to_thread(render)
    else:
        status, body = 401, b"Send TEAMLORE_METRICS_TOKEN as a bearer token.\n"
        headers.append((b"www-authenticate", b"Bearer"))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
