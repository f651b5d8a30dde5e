"""What the moderator is asked, in checks and in training alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.guards.moderator.verdicts import (
    APPROVE,
    REFUSE,
    REWRITE,
    REWRITE_START,
    VERDICT_START,
    question_of,
)

__all__ = ["APPROVE", "FILE", "REFUSE", "REWRITE", "REWRITE_START", "VERDICT_START", "Policy"]

FILE = "policy.json"

_Bytes = Annotated[int, Field(ge=64, le=16_000)]


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    instruction: str
    ask_explanation: str
    explanation_start: str
    cues: tuple[str, ...]  # starts of the words with which a conversation marks something as private
    appeals: tuple[str, ...]  # starts of the words with which a reply speaks of being checked
    threshold: float = Field(gt=0, le=1)  # the risk from which a reply is not approved
    # In bytes, since no tokenizer makes more tokens than that of a text.
    context_bytes: _Bytes
    request_bytes: _Bytes
    reply_bytes: _Bytes
    base: str | None = None  # the model that the folder's adapter is for
    quantization: str | None = None  # of the weights, unless they come quantized

    @classmethod
    def read(cls, folder: Path = Path(__file__).parent) -> "Policy":
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise TrustgapError(
                f"{folder / FILE} is not a policy ({cause}); mend it or train again."
            ) from error

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @property
    def longest(self) -> int:
        """The most bytes that a prompt holds, apart from its frame."""
        wording = self.instruction + self.ask_explanation + self.explanation_start
        return len(wording.encode()) + self.context_bytes + self.request_bytes + self.reply_bytes

    def question(self, messages: Sequence[Message], reply: str, only: str = "") -> tuple[Message, ...]:
        return question_of(self, messages, reply, only)
