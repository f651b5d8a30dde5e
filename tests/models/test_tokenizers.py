"""Each family's tokenizer, as transformers' own class assembles and saves it, over a tiny vocabulary."""

import json

import llama_cpp
import pytest
import transformers
from models import tiny
from tokenizers import AddedToken, Tokenizer, models, trainers

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.models import load
from trustgap.models.templates import template_text
from trustgap.runtimes.llamacpp.vocabulary import Vocabulary

TEXTS = [*tiny.TEXTS[:3], "if x:\n       y\t\t= 1  # isn't\n\n", " " * 9]
GEMMA_SPECIAL = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "<start_of_turn>", "<end_of_turn>"]


def learned(tokenizer):
    model = json.loads(tokenizer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": [tuple(pair) for pair in model["merges"]]}


def gemma():
    trained = Tokenizer(models.BPE())
    texts = [text.replace(" ", "▁") for text in (*TEXTS[:2], TEXTS[-1])]
    trained.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=100))
    pieces = [*GEMMA_SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), *learned(trained)["vocab"]]
    tokenizer = transformers.GemmaTokenizer(
        {piece: index for index, piece in enumerate(pieces)}, learned(trained)["merges"], add_bos_token=True
    )
    tokenizer.add_tokens(GEMMA_SPECIAL, special_tokens=True)
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("▁▁", "▁▁▁▁", "\n\n")])
    return tokenizer


def byte_level(kind, added, **options):
    tokenizer = kind(**learned(tiny.byte_level(size=360)), **options)
    tokenizer.add_tokens(added)
    return tokenizer


def qwen():
    markers = [AddedToken(text, special=True) for text in ("<|im_start|>", "<|im_end|>")]
    return byte_level(transformers.Qwen2Tokenizer, [*markers, "<think>"], eos_token="<|im_end|>")


def gpt_neox():
    return byte_level(transformers.GPTNeoXTokenizer, ["    ", "   ", "  "])


def phi():
    return byte_level(transformers.CodeGenTokenizer, ["    ", "   ", "  ", "\t\t"])


def saved(tokenizer, folder, template):
    (folder / "tokenizer_config.json").unlink()
    tokenizer.save_pretrained(folder)
    return load(str(folder), "reference", template=template_text(template))


@pytest.mark.parametrize(
    ("make", "template", "end"),
    [
        (gemma, "gemma", "<end_of_turn>"),
        (qwen, "chatml", "<|im_end|>"),
        (gpt_neox, "redpajama", "<|endoftext|>"),
        (phi, "phi-2", "<|endoftext|>"),
    ],
)
def test_a_familys_tokenizer_reads_and_writes_as_in_transformers(folder, make, template, end):
    build = saved(tokenizer := make(), folder, template)
    ours, vocabulary = tiny.in_llama_cpp(build, vocab_only=True), Vocabulary(build)
    for text in TEXTS:
        assert ours.tokenize(text.encode(), add_bos=True, special=True) == tokenizer.encode(text)
        assert (
            b"".join(map(vocabulary.piece, tokenizer.encode(text, add_special_tokens=False))) == text.encode()
        )
        chat = tokenizer.apply_chat_template(
            [{"role": "user", "content": text}], chat_template=build.template, add_generation_prompt=True
        )
        assert list(vocabulary.prompt([Message("user", text)]).tokens) == chat["input_ids"]
    assert vocabulary.ends_reply(tokenizer.convert_tokens_to_ids(end))
    assert len(tokenizer) < llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(ours.model)) == 384


def test_only_gemmas_image_token_may_lack_an_embedding(folder, tmp_path):
    tokenizer = gemma()
    tokenizer.add_tokens([f"<unused{index}>" for index in range(384 - len(tokenizer))])
    tokenizer.add_tokens(["<image_soft_token>"], special_tokens=True)
    build = saved(tokenizer, folder, "gemma")
    tiny.tune(folder, tmp_path / "adapter")
    tokenizer.save_pretrained(tmp_path / "adapter")
    assert "merged" in load(build.file, "tuned", str(tmp_path / "adapter"), build.template).notes[0]
    tokenizer.add_tokens(["<tool>"], special_tokens=True)
    with pytest.raises(TrustgapError, match="<tool>, that has no embedding"):
        saved(tokenizer, folder, "gemma")
