"""The vocabulary in a tokenizer.json, read as llama.cpp reads it once it is converted."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from gguf.vocab import bytes_to_unicode
from tokenizers import Tokenizer

from trustgap.core import Build
from trustgap.errors import TrustgapError
from trustgap.models.checkpoint import Json, explain, read_json, token_ids
from trustgap.models.vocabulary import special_token
from trustgap.runtimes.decoding.vocabulary import Vocabulary

# llama.cpp ends a reply at these, whatever a model's settings say.
ENDS = frozenset(
    """<|eot_id|> <|eot|> <|eom_id|> <|im_end|> <|ifm|im_end|> <|end|> <|return|> <|call|> <|calls|> <|flush|>
    <|endoftext|> <|end_of_text|> </s> <eos> <end_of_turn> <end_of_utterance> <turn|> <|tool_response>
    <EOT> _<EOT> [EOT] [EOS] [e~[ <｜end▁of▁sentence｜> <|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]
    <|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame> <|file_sep|> <|plamo:file_separator|>""".split()  # noqa: SIM905
)
# But not at these, in a vocabulary that has the token beside them.
_ENDS_UNLESS = {"<|end|>": ("<|call|>", "<|calls|>"), "</s>": ("<|tool_response>", "<|plamo:eos|>")}
_BYTES = {letter: bytes([byte]) for byte, letter in bytes_to_unicode().items()}
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")


class TokenizerFile(Vocabulary):
    def __init__(self, build: Build, folders: Sequence[Path], configs: Sequence[Json]) -> None:
        """An adapter's folder comes before its model's. `configs` may name the first and last tokens by id."""
        folder = next(folder for folder in folders if (folder / "tokenizer.json").exists())
        saved = read_json(folder / "tokenizer.json")
        try:
            self._tokenizer = _tokenizer(saved)
            starts, ends = (self._ids(role, folders, configs) for role in ("bos", "eos"))
        except Exception as error:  # tokenizers raises plain Exceptions
            raise TrustgapError(
                f"The tokenizer in {folder} cannot be read ({explain(error)}); download or save it again."
            ) from error
        self._added = self._tokenizer.get_added_tokens_decoder()
        self._byte_level = '"ByteLevel"' in json.dumps([saved.get("pre_tokenizer"), saved.get("decoder")])
        find = self._tokenizer.token_to_id
        named = (text for text in ENDS if all(find(other) is None for other in _ENDS_UNLESS.get(text, ())))
        self._ends = {token for token in (*ends, *map(find, named)) if token is not None}
        if not self._ends:
            raise TrustgapError(f"{build.source} has no end-of-turn token; name it in tokenizer_config.json.")
        bos, eos = (ids[0] if ids else -1 for ids in (starts, ends))
        if '"TemplateProcessing"' in json.dumps(saved.get("post_processor")):
            adds_bos = self._tokenizer.encode("a").special_tokens_mask[:1] == [1]
        else:
            adds_bos = bool(read_json(folder / "tokenizer_config.json").get("add_bos_token"))
        super().__init__(build, {*self._added, *self._ends}, bos, eos, adds_bos and bos >= 0)

    def piece(self, token: int) -> bytes:
        text: str = self._tokenizer.id_to_token(token) or ""  # embeddings are padded beyond the last token
        if token in self._added:
            return text.encode()
        if self._byte_level:
            return b"".join(_BYTES.get(letter) or letter.encode() for letter in text)
        byte = _BYTE_TOKEN.fullmatch(text)
        return bytes.fromhex(byte[1]) if byte else text.replace("▁", " ").encode()

    def ends_reply(self, token: int) -> bool:
        return token in self._ends

    def _tokenize(self, text: str) -> list[int]:
        return list(
            self._tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False).ids
        )

    def _ids(self, role: str, folders: Sequence[Path], configs: Sequence[Json]) -> list[int]:
        found = [self._tokenizer.token_to_id(special_token(folder, role) or "") for folder in folders]
        found += token_ids(role, configs)
        return [
            token for token in found if token is not None and 0 <= token < self._tokenizer.get_vocab_size()
        ]


def _tokenizer(saved: Json) -> Tokenizer:
    # Matched before a normalizer has run, which could make a special token out of a user's text.
    added = [token | {"normalized": False} for token in saved.get("added_tokens", [])]
    text = json.dumps(saved | {"added_tokens": added, "truncation": None, "padding": None})
    # llama.cpp cannot put a space before the first word alone, so its builds put none.
    tokenizer: Tokenizer = Tokenizer.from_str(
        text.replace('"prepend_scheme": "first"', '"prepend_scheme": "never"')
    )
    return tokenizer
