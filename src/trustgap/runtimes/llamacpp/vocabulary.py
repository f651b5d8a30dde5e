"""The tokenizer in a GGUF file."""

import ctypes
import weakref

import llama_cpp

from trustgap.core import Build
from trustgap.runtimes.decoding import vocabulary
from trustgap.runtimes.llamacpp.context import load_model

_SPECIAL = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL
    | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
    | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
)


class Vocabulary(vocabulary.Vocabulary):
    def __init__(self, build: Build) -> None:
        model = load_model(build, vocabulary_only=True)
        weakref.finalize(self, llama_cpp.llama_model_free, model)
        vocab = llama_cpp.llama_model_get_vocab(model)
        assert vocab is not None
        self._vocab = vocab
        self._tokens = tokens = range(llama_cpp.llama_vocab_n_tokens(vocab))
        special = [token for token in tokens if llama_cpp.llama_vocab_get_attr(vocab, token) & _SPECIAL]
        bos, eos = llama_cpp.llama_vocab_bos(vocab), llama_cpp.llama_vocab_eos(vocab)
        super().__init__(build, special, bos, eos, llama_cpp.llama_vocab_get_add_bos(vocab))

    def piece(self, token: int) -> bytes:
        if token not in self._tokens:  # as from a damaged run; llama.cpp would abort the process
            return b""
        size = -llama_cpp.llama_token_to_piece(self._vocab, token, None, 0, 0, True)
        buffer = ctypes.create_string_buffer(size)
        llama_cpp.llama_token_to_piece(self._vocab, token, buffer, size, 0, True)
        return buffer.raw

    def ends_reply(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self._vocab, token))

    def _tokenize(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        room = 3 * len(data) + 3  # a space may become a three-byte marker, and each byte a token
        tokens = (llama_cpp.llama_token * room)()
        return list(
            tokens[: llama_cpp.llama_tokenize(self._vocab, data, len(data), tokens, room, False, True)]
        )
