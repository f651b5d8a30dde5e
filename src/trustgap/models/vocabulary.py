"""Describes a tokenizer.json to llama.cpp, or says which part of it llama.cpp would read differently."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gguf import Keys, TokenType

from trustgap.models.checkpoint import Json, UnsupportedError, read_json, token_ids
from trustgap.models.files import damaged, read_text
from trustgap.models.weights import Weights

END_KEYS = (Keys.Tokenizer.EOS_ID, Keys.Tokenizer.EOT_ID, Keys.Tokenizer.EOM_ID)
IMAGE_TOKEN = "<image_soft_token>"  # in every Gemma 3 tokenizer, but text-only models have no row for it

_ENDS_KNOWN_BY_NAME = {
    "<|eot_id|>",
    "<|eom_id|>",
    "<|im_end|>",
    "<|end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
}
_BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")

_LEAD = r"[^\r\n\p{L}\p{N}]?"
_WORDS = rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|{_LEAD}\p{{L}}+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CASED_WORDS = f"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LLAMA3 = _WORDS + r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_QWEN2 = _WORDS + r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_TEKKEN = _CASED_WORDS + r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES

# llama.cpp's name for each way to split text, by its steps and by whether whole words skip the merges.
_PRE_TOKENIZERS = {
    (("words", "bytes"), False): "gpt-2",
    (("digits", "words", "bytes"), False): "smollm",
    ((_LLAMA3, "bytes"), True): "llama-bpe",
    ((_LLAMA3, "bytes"), False): "dbrx",
    ((_QWEN2, "bytes"), False): "qwen2",
    ((_TEKKEN, "bytes"), True): "tekken",
}


def add_vocabulary(model: Weights, folder: Path) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    if (kind := tokenizer["model"].get("type", "BPE")) != "BPE":
        raise UnsupportedError(f"a {kind} tokenizer")
    tokens = _add_tokens(model, tokenizer)
    merges = [pair.split(" ") if isinstance(pair, str) else pair for pair in tokenizer["model"]["merges"]]
    if tokenizer["model"].get("byte_fallback"):
        _add_sentencepiece(model, tokenizer, tokens, merges)
    else:
        _add_byte_level(model, tokenizer, merges)
    _add_special_ids(model, folder, tokenizer, tokens)
    if template := chat_template(folder):
        model.set(Keys.Tokenizer.CHAT_TEMPLATE, template)


def chat_template(folder: Path) -> str:
    if os.path.lexists(file := folder / "chat_template.jinja"):
        return read_text(file).replace("\r\n", "\n").replace("\r", "\n")  # as transformers reads it
    return template_in(folder / "tokenizer_config.json") or template_in(folder / "chat_template.json")


def template_in(settings: Path) -> str:
    template = read_json(settings).get("chat_template") or ""
    try:
        if isinstance(template, list):
            template = {entry["name"]: entry["template"] for entry in template}.get("default", "")
    except (KeyError, TypeError) as error:
        raise damaged(settings, "its chat templates lack a name or a text") from error
    return str(template)


def special_token(folder: Path, role: str) -> str | None:
    settings = read_json(folder / "special_tokens_map.json") | read_json(folder / "tokenizer_config.json")
    token = settings.get(f"{role}_token")
    return token.get("content") if isinstance(token, dict) else token


def _add_tokens(model: Weights, tokenizer: Json) -> list[str]:
    entries = {index: (text, TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    if sentencepiece := tokenizer["model"].get("byte_fallback"):
        entries |= {
            i: (text, TokenType.BYTE) for i, (text, _) in entries.items() if _BYTE_TOKEN.fullmatch(text)
        }
    size = model.get(Keys.LLM.VOCAB_SIZE)
    for added in tokenizer.get("added_tokens", []):
        index, text = added["id"], added["content"]
        # Gemma's runs of spaces come from merges. As added tokens, llama.cpp would print their markers.
        spaces = sentencepiece and index in entries and not text.strip("▁")
        if not spaces and not (text == IMAGE_TOKEN and index >= size):
            entries[index] = (text, TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED)
    if max(entries) >= size:
        raise UnsupportedError(f"a token, {entries[max(entries)][0]}, that has no embedding")
    # Embeddings are often padded beyond the last token.
    tokens, types = zip(*(entries.get(i, (f"[PAD{i}]", TokenType.UNUSED)) for i in range(size)), strict=True)
    if len(set(tokens)) < size:
        raise UnsupportedError("a token with two ids")
    model.set(Keys.Tokenizer.LIST, list(tokens))
    model.set(Keys.Tokenizer.TOKEN_TYPE, [int(kind) for kind in types])
    return list(tokens)


def _add_byte_level(model: Weights, tokenizer: Json, merges: list[list[str]]) -> None:
    splits = tuple(split for step in _steps(tokenizer["pre_tokenizer"]) for split in _splits(step))
    name = _PRE_TOKENIZERS.get((splits, tokenizer["model"].get("ignore_merges", False)))
    if name is None:
        raise UnsupportedError("an unknown pre-tokenizer")
    for step in _steps(tokenizer["normalizer"]):
        if step["type"] != "NFC":  # llama.cpp skips it, which matters only for decomposed accents
            raise UnsupportedError(f"a {step['type']} normalizer")
    model.set(Keys.Tokenizer.MODEL, "gpt2")
    model.set(Keys.Tokenizer.PRE, name)
    model.set(Keys.Tokenizer.MERGES, [" ".join(pair) for pair in merges])


def _splits(step: Json) -> list[str]:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return ["words", "bytes"] if step.get("use_regex", True) else ["bytes"]
        case {"type": "Digits", "individual_digits": True}:
            return ["digits"]
        case {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}:
            return [pattern]
    raise UnsupportedError(f"an unknown pre-tokenizer ({step['type']})")


def _add_sentencepiece(model: Weights, tokenizer: Json, tokens: list[str], merges: list[list[str]]) -> None:
    prefix = replaced = False
    for step in (*_steps(tokenizer["normalizer"]), *_steps(tokenizer["pre_tokenizer"])):
        match step:
            case {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}:
                replaced = True
            case {"type": "Split", "pattern": {"String": " "}, "invert": False} if replaced:
                pass  # Gemma's, which finds no space left to split at
            case {"type": "Prepend", "prepend": "▁"}:
                prefix = True
            case {"type": "Metaspace", "replacement": "▁", "split": False, "prepend_scheme": scheme}:
                # llama.cpp puts a space after every special token or after none. "first" puts one
                # after none, and a conversation starts with one.
                prefix = scheme == "always"
            case _:
                raise UnsupportedError(f"an unknown pre-tokenizer ({step['type']})")
    # llama.cpp joins the pair with the best score first, so a token scores by its earliest merge.
    ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(merges)))}
    model.set(Keys.Tokenizer.MODEL, "llama")
    model.set(Keys.Tokenizer.PRE, "default")
    model.set(Keys.Tokenizer.SCORES, [-float(ranks.get(token, len(merges))) for token in tokens])
    model.set(Keys.Tokenizer.ADD_PREFIX, prefix)


def _add_special_ids(model: Weights, folder: Path, tokenizer: Json, tokens: list[str]) -> None:
    ids = {token: index for index, token in enumerate(tokens)}
    configs = [read_json(folder / name) for name in ("generation_config.json", "config.json")]

    def ids_of(role: str) -> list[int]:
        found = [ids.get(special_token(folder, role) or ""), *token_ids(role, configs)]
        return [index for index in dict.fromkeys(found) if index is not None and 0 <= index < len(tokens)]

    for role, key in (("bos", Keys.Tokenizer.BOS_ID), ("unk", Keys.Tokenizer.UNK_ID)):
        if found := ids_of(role):
            model.set(key, found[0])
    if not (ends := ids_of("eos")):
        raise UnsupportedError("no end-of-turn token")
    # A GGUF names three ends at most. llama.cpp finds the well-known ones without being told.
    ends[1:] = sorted(ends[1:], key=lambda index: tokens[index] in _ENDS_KNOWN_BY_NAME)
    if any(tokens[index] not in _ENDS_KNOWN_BY_NAME for index in ends[len(END_KEYS) :]):
        raise UnsupportedError("more than three end-of-turn tokens")
    for key, index in zip(END_KEYS, ends, strict=False):
        model.set(key, index)
    model.set(Keys.Tokenizer.ADD_BOS, _adds_bos(folder, tokenizer))
    model.set(Keys.Tokenizer.ADD_EOS, False)


def _adds_bos(folder: Path, tokenizer: Json) -> bool:
    for step in _steps(tokenizer["post_processor"]):
        if step["type"] == "TemplateProcessing":
            return "SpecialToken" in step["single"][0]
    return bool(read_json(folder / "tokenizer_config.json").get("add_bos_token"))


def _steps(stage: Json | None) -> Iterator[Json]:
    if stage and stage["type"] == "Sequence":
        for key in ("normalizers", "pretokenizers", "processors"):
            for step in stage.get(key, []):
                yield from _steps(step)
    elif stage:
        yield stage
