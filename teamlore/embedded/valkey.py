"""The embedded Valkey. It only wakes things up, so it keeps nothing on disk."""

import socket
from pathlib import Path

from teamlore.embedded import account, binaries
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Program, Stage, Supervisor

SOCKET = "valkey.sock"


def url(folder: DataFolder) -> str:
    return f"unix://{_socket_path(folder)}?db=0"


def start(folder: DataFolder, supervisor: Supervisor) -> None:
    account.hand_over(folder.valkey)
    settings = {
        "port": "0",
        "unixsocket": SOCKET,
        "unixsocketperm": "700",
        "save": "",
        "appendonly": "no",
        "loglevel": "warning",
    }
    options = [part for name, value in settings.items() for part in (f"--{name}", value)]
    supervisor.start(
        Program(
            name="valkey",
            command=[binaries.program("valkey-server"), *options],
            log=folder.logs / "valkey.log",
            environment={"LC_ALL": "C"},
            directory=folder.valkey,
            user=account.service_user(),
            stage=Stage.STORAGE,
        )
    )
    supervisor.wait_until("valkey", lambda: _is_ready(folder))


def _socket_path(folder: DataFolder) -> Path:
    return folder.short_path() / folder.valkey.name / SOCKET


def _is_ready(folder: DataFolder) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(_socket_path(folder))) == 0
