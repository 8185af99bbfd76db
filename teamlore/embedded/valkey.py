"""The embedded Valkey. It only wakes things up, so it keeps nothing on disk."""

from teamlore.embedded import account, binaries
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Program, Stage, Supervisor

SOCKET = "valkey.sock"


def url(folder: DataFolder) -> str:
    return f"unix://{folder.short_path() / folder.valkey.name / SOCKET}?db=0"


def start(folder: DataFolder, supervisor: Supervisor) -> None:
    account.make_private(folder.valkey)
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
    supervisor.wait_until("valkey", lambda: folder.is_listening(folder.valkey / SOCKET))
