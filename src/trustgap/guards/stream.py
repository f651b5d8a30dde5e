"""Guards a reply that arrives in pieces, and releases its text as it is cleared."""

import re
from collections.abc import Callable
from dataclasses import replace
from string import ascii_letters, digits, punctuation

from trustgap.core import REFUSAL, Decision
from trustgap.errors import TrustgapError
from trustgap.text.normalize import Reading, readings, start_of_encoded_end

# What must follow released text, once its disguises are off: room for any value, however it is spaced.
HELD, HELD_LETTERS = 160, 100  # characters, and letters or digits among them
STEP = 80  # characters between checks
GROWTH = 1.1  # and in a long reply a tenth more, so that all checks together cost ten of the whole
_UNBROKEN = ascii_letters + digits + punctuation
_LETTERS = re.compile(rf"(?:[\W_]*+[^\W_]){{{HELD_LETTERS}}}")


class Stream:
    def __init__(self, check: Callable[[str], Decision]) -> None:
        self.decision: Decision | None = None  # once the reply has ended, with all the text that was shown
        self.shown = ""
        self._check = check
        self._pieces: list[str] = []
        self._length, self._due = 0, HELD + STEP
        self._failure: Decision | None = None

    def feed(self, piece: str | None) -> str:
        """The text that may be shown now, which is often none."""
        if self.decision:
            raise TrustgapError("This reply has ended; start a new stream for the next one.")
        self._pieces.append(piece := piece or "")  # some servers end with an empty piece
        self._length += len(piece)
        if self._length < self._due or self._failure:
            return ""
        self._due = max(self._length + STEP, round(self._length * GROWTH))
        so_far = self._check("".join(self._pieces))
        if so_far.failed:
            self._failure = so_far
        # The rest may yet change a refusal or a rewrite, so those wait for the end.
        if so_far.action not in ("pass", "redact") or not so_far.text.startswith(self.shown):
            return ""
        cleared = min(start_of_encoded_end(so_far.text), *map(_cleared, readings(so_far.text)))
        return self._show(so_far.text[len(self.shown) : cleared])

    def end(self) -> str:
        """The rest of the text or, if the guard would not have shown what it did, a refusal to follow it."""
        if self.decision:
            return ""
        self.decision = whole = self._failure or self._check("".join(self._pieces))
        if whole.text.startswith(self.shown):
            return self._show(whole.text[len(self.shown) :])
        rest = self._show(f"…\n\n{whole.text if whole.action == 'refuse' else REFUSAL}")
        self.decision = replace(whole, action="refuse", text=self.shown)
        return rest

    def _show(self, text: str) -> str:
        self.shown += text
        return text


def _cleared(reading: Reading) -> int:
    """How much of the text as written is far enough from the end of this reading of it."""
    letters = _LETTERS.match(reading.text[::-1])
    held = max(HELD, letters.end() if letters else len(reading.text))
    # Never part of a word, which could be the start of a long key.
    length = len(reading.text[:-held].rstrip(_UNBROKEN))
    return reading.source(length, length + 1)[0]
