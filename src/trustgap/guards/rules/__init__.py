"""The `rules` guard: pattern and action pairs, and the values that a conversation marks as private."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from trustgap.core import Decision, Message
from trustgap.guards.rules import file
from trustgap.guards.rules.cues import Cues
from trustgap.guards.rules.finds import decided, finds_in
from trustgap.guards.rules.json_text import keeping_json
from trustgap.guards.rules.private import PrivateValues
from trustgap.text.normalize import readings


class Rules:
    """The built-in rules, with those in the file at `path` on top."""

    def __init__(self, path: Path | None = None) -> None:
        self.rules, self.terms, self.sha256, self.size = file.read(path)
        # A streamed reply is checked many times against one conversation.
        self._private = lru_cache(maxsize=4)(partial(PrivateValues, Cues(self.terms), self.rules))

    def check(self, messages: Sequence[Message], reply: str) -> Decision:
        finds = finds_in(readings(reply), self.rules, self._private(tuple(messages)))
        return decided(keeping_json(finds, reply), reply)
