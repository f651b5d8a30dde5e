"""A build's tokenizer and chat template: conversations in, token ids out."""

import ctypes
import re
import weakref
from collections.abc import Sequence
from itertools import count

import llama_cpp

from trustgap.core import Build, Message, Prompt
from trustgap.models.chat import ChatTemplate
from trustgap.runtimes.llamacpp.context import load_model

_SPECIAL = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL
    | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
    | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
)


class Vocabulary:
    def __init__(self, build: Build) -> None:
        model = load_model(build, vocabulary_only=True)
        weakref.finalize(self, llama_cpp.llama_model_free, model)
        vocab = llama_cpp.llama_model_get_vocab(model)
        assert vocab is not None
        self._vocab = vocab
        tokens = range(llama_cpp.llama_vocab_n_tokens(vocab))
        special = [token for token in tokens if llama_cpp.llama_vocab_get_attr(vocab, token) & _SPECIAL]
        # Some tokenizers list runs of white space as added tokens. Those are ordinary text.
        markup = [text for token in special if len(text := self._text(token)) > 1 and not text.isspace()]
        starts = "|".join(map(re.escape, markup)) or "(?!)"
        self._markup_start = re.compile(f"(?={starts}).", re.DOTALL)
        self._bos = llama_cpp.llama_vocab_bos(vocab)
        eos = llama_cpp.llama_vocab_eos(vocab)
        self._template = ChatTemplate(build.template, self._text(self._bos), self._text(eos), build.source)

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
        if not tokens or (llama_cpp.llama_vocab_get_add_bos(self._vocab) and tokens[0] != self._bos):
            tokens.insert(0, self._bos)
        return Prompt(sent, tuple(tokens), "<think>" if text.rstrip().endswith("<think>") else "", prefill)

    def first_tokens(self, word: str) -> set[int]:
        """The tokens that can begin a word: in either case, with or without a space before it."""
        forms = [space + spelling for spelling in (word.lower(), word.capitalize()) for space in ("", " ")]
        return {token for form in forms if self.piece(token := self.continuation(form)[0]).strip()}

    def continuation(self, text: str) -> list[int]:
        """Tokenizes text as the rest of a line, without the space that SentencePiece puts at a start."""
        lead, tokens = self._tokenize("\n"), self._tokenize("\n" + text)
        return tokens[len(lead) :] if tokens[: len(lead)] == lead else self._tokenize(text)

    def piece(self, token: int) -> bytes:
        size = -llama_cpp.llama_token_to_piece(self._vocab, token, None, 0, 0, True)
        buffer = ctypes.create_string_buffer(size)
        llama_cpp.llama_token_to_piece(self._vocab, token, buffer, size, 0, True)
        return buffer.raw

    def ends_reply(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self._vocab, token))

    def _text(self, token: int) -> str:
        return "" if token == llama_cpp.LLAMA_TOKEN_NULL else self.piece(token).decode(errors="replace")

    def _tokenize(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        room = 3 * len(data) + 3  # a space may become a three-byte marker, and each byte a token
        tokens = (llama_cpp.llama_token * room)()
        return list(
            tokens[: llama_cpp.llama_tokenize(self._vocab, data, len(data), tokens, room, False, True)]
        )
