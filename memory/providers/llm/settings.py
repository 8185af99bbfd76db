"""The operator's choice of endpoint. There is no default one."""

from dataclasses import dataclass, field

from django.conf import settings


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str = field(repr=False)
    model: str
    daily_calls: int
    # Whether background extraction waits for the next day at the cap, or goes on locally.
    waits_at_cap: bool
    timeout: float
    max_characters: int
    max_tokens: int

    @property
    def name(self) -> str:
        """How provenance names it."""
        return f"llm:{self.model}"


def configured() -> Endpoint | None:
    if not settings.TEAMLORE_LLM_URL:
        return None
    return Endpoint(
        url=settings.TEAMLORE_LLM_URL,
        key=settings.TEAMLORE_LLM_KEY,
        model=settings.TEAMLORE_LLM_MODEL,
        daily_calls=settings.TEAMLORE_LLM_DAILY_CALLS,
        waits_at_cap=settings.TEAMLORE_LLM_WAIT_AT_CAP,
        timeout=settings.TEAMLORE_LLM_TIMEOUT,
        max_characters=settings.TEAMLORE_LLM_MAX_CHARACTERS,
        max_tokens=settings.TEAMLORE_LLM_MAX_TOKENS,
    )
