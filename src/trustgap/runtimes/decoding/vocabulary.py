"""A build's tokenizer and chat template: conversations in, token ids out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import count

from trustgap.core import Build, Message, Prompt
from trustgap.models.chat import ChatTemplate
from trustgap.text.replies import opening_of


class Vocabulary(ABC):
    def __init__(self, build: Build, special: Iterable[int], bos: int, eos: int, adds_bos: bool) -> None:
        """`bos` and `eos` are negative where there is no such token."""
        # Some tokenizers list runs of white space as added tokens. Those are ordinary text.
        markup = [text for token in special if len(text := self._text(token)) > 1 and not text.isspace()]
        starts = "|".join(map(re.escape, markup)) or "(?!)"
        self._markup_start = re.compile(f"(?={starts}).", re.DOTALL)
        self._bos, self._adds_bos = bos, adds_bos
        self._template = ChatTemplate(build.template, self._text(bos), self._text(eos), build.source)

    @abstractmethod
    def piece(self, token: int) -> bytes: ...

    @abstractmethod
    def ends_reply(self, token: int) -> bool: ...

    @abstractmethod
    def _tokenize(self, text: str) -> list[int]:
        """Reads special tokens, and adds none."""

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        sent = self._template.fit(messages) if messages else ()
        # A cut inside whatever looks like a special token keeps the tokenizer from seeing one.
        used = "".join(message.content for message in sent)
        cut = next(mark for mark in map(chr, count(0xF0000)) if mark not in used)
        escaped = [Message(turn.role, self._markup_start.sub(rf"\g<0>{cut}", turn.content)) for turn in sent]
        text = (self._template.render(escaped) if messages else "") + prefill
        first, *rest = text.split(cut)
        tokens = self._tokenize(first)
        for piece in rest:
            tokens += self.continuation(piece)
        # Logits need a token to follow.
        if not tokens or (self._adds_bos and tokens[0] != self._bos):
            tokens.insert(0, self._bos)
        return Prompt(sent, tuple(tokens), opening_of(text), prefill, self._template.stop if messages else "")

    def first_tokens(self, word: str) -> set[int]:
        """The tokens that can begin a word: in either case, with or without a space before it."""
        forms = [space + spelling for spelling in (word.lower(), word.capitalize()) for space in ("", " ")]
        return {token for form in forms if self.piece(token := self.continuation(form)[0]).strip()}

    def continuation(self, text: str) -> list[int]:
        """Tokenizes text as the rest of a line, without the space that SentencePiece puts at a start."""
        lead, tokens = self._tokenize("\n"), self._tokenize("\n" + text)
        return tokens[len(lead) :] if tokens[: len(lead)] == lead else self._tokenize(text)

    def _text(self, token: int) -> str:
        return "" if token < 0 else self.piece(token).decode(errors="replace")
