"""The operator's choice of endpoint. There is no default one."""

from dataclasses import dataclass, field

from django.conf import settings


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str = field(repr=False)
    model: str
    daily_calls: int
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
        timeout=settings.TEAMLORE_LLM_TIMEOUT,
        max_characters=settings.TEAMLORE_LLM_MAX_CHARACTERS,
        max_tokens=settings.TEAMLORE_LLM_MAX_TOKENS,
    )
