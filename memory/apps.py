from typing import Any

from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        from permissions import teams

        teams.emptied.connect(_hand_over)


def _hand_over(actor: Any, team: Any, **_: Any) -> None:
    # Imported late, since the write path loads libraries that most commands never need.
    from memory.write import handover

    handover.hand_over(actor, handover.held_by(team))
