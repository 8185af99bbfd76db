"""A question, answered with citations."""

from typing import Literal

from typing_extensions import TypedDict

from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.search_inputs import AskInput
from memory.ask.service import ask
from permissions.actor import Actor


class AnswerCitationShape(TypedDict):
    # Its marker in the answer, such as [1].
    number: int
    id: str
    url: str
    source: Literal["memory", "message", "document"]
    text: str


class AnswerShape(TypedDict):
    answer: str
    answered: bool
    citations: list[AnswerCitationShape]
    # Whether a language model wrote it.
    prose: bool


class Ask(SubjectEndpoint):
    reads_only = True

    @operation("Answer a question from what the team knows", body=AskInput)
    def post(self, actor: Actor, body: Data) -> AnswerShape:
        answer = ask(actor=actor, **body)
        return {
            "answer": answer.text,
            "answered": answer.answered,
            "citations": [
                {
                    "number": number,
                    "id": str(source.record.id),
                    "url": source.url,
                    "source": source.type,
                    "text": source.quote,
                }
                for number, source in answer.cited
            ],
            "prose": answer.is_prose,
        }
