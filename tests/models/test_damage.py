"""Files that are corrupt or past a limit give one sentence, in little time and memory."""

import json
import os
import struct
import subprocess
import sys
from contextlib import suppress

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import tiny
from models.capped import capped
from safetensors.numpy import save_file

from trustgap.errors import TrustgapError
from trustgap.models import load, weights
from trustgap.models.checkpoint import read_json
from trustgap.models.convert import convert
from trustgap.models.describe import describe
from trustgap.models.lora import adapt


@pytest.fixture(scope="module")
def sound(_saved_model, tmp_path_factory):
    file = tmp_path_factory.mktemp("sound") / "tiny.gguf"
    convert(sorted(_saved_model.iterdir()), "tiny", file)
    return file


def save_adapter(folder):
    folder.mkdir(exist_ok=True)
    stem = "base_model.model.model.layers.0.self_attn.q_proj.lora_"
    factors = {f"{stem}A.weight": np.ones((2, 64), "f"), f"{stem}B.weight": np.ones((64, 2), "f")}
    save_file(factors, folder / "adapter_model.safetensors")
    settings = {"peft_type": "LORA", "lora_alpha": 2, "alpha_pattern": {"q_proj": 4}, "use_rslora": False}
    (folder / "adapter_config.json").write_text(json.dumps(settings))
    return folder


def header(tensors, settings, rest=b""):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, settings) + rest


def text(name):
    return struct.pack("<Q", len(name)) + name


@pytest.mark.parametrize(
    ("start", "sentence"),
    [
        (header(1 << 60, 0), "100,000 tensors"),
        (header(0, 1 << 60), "100,000 tensors or settings"),
        (header(0, 1, struct.pack("<Q", 1 << 29)), "header has over 128 MB"),
        (header(0, 1, text(b"a") + struct.pack("<IIQ", 9, 8, 1 << 26)), "4,000,000 values"),
        (header(1, 0, text(b"a") + struct.pack("<I", 1 << 24)), "no possible shape"),
        (header(1, 0, text(b"a") + struct.pack("<IQIQ", 1, 1 << 60, 0, 0)), "cut short"),
        (
            header(2, 0, b"".join(text(x) + struct.pack("<IQIQ", 1, 8, 0, 0) for x in (b"a", b"b"))),
            "overlaps",
        ),
        (header(0, 1, text(b"split.count") + struct.pack("<I", 8) + text(b"2")), "wrong type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_gguf_past_a_limit_is_refused_at_once(tmp_path, start, sentence):
    (file := tmp_path / "model.gguf").write_bytes(start)
    os.truncate(file, 1 << 30)
    with capped(), pytest.raises(TrustgapError, match=sentence):
        weights.read([file])


@given(
    st.lists(st.tuples(st.integers(-1500, 900), st.binary(min_size=1, max_size=4)), min_size=1, max_size=3)
)
def test_any_gguf_header_is_described_or_refused(sound, changes):
    data = bytearray(sound.read_bytes())
    end = data.rindex(b".weight") + 32
    for place, new in changes:
        data[place % end : place % end + len(new)] = new
    (file := sound.with_name("changed.gguf")).write_bytes(data)
    with capped(), suppress(TrustgapError):
        assert isinstance(json.loads(json.dumps(describe([file])))["template"], str)


@pytest.mark.usefixtures("tried")
@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.set(gguf.Keys.LLM.BLOCK_COUNT, 1 << 20),  # an assertion
        lambda model: model.set(gguf.Keys.Tokenizer.MODEL, "llama"),  # an exception that nothing catches
    ],
)
def test_a_gguf_that_would_abort_llama_cpp_is_refused(sound, tmp_path, damage):
    damage(model := weights.read([sound]))
    weights.write(model, tmp_path / "damaged.gguf")
    with pytest.raises(TrustgapError, match=r"llama\.cpp cannot load.*damaged\.gguf.*download or convert"):
        load(str(tmp_path / "damaged.gguf"), "reference")


def test_where_llama_cpp_gives_up_later_the_process_ends_in_one_sentence():
    code = (
        "import llama_cpp, trustgap.models.native\n"
        "llama_cpp.llama_cpp._lib.ggml_abort(b'ggml.c', 1, b'failed to allocate')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "free some memory" in done.stderr


def sparse(size):
    return lambda file: os.truncate(file, size)


def pipe(file):
    file.unlink()
    os.mkfifo(file)


@pytest.mark.parametrize(
    ("name", "damage", "sentence"),
    [
        ("config.json", sparse(17 << 20), "over 16 MB"),
        ("config.json", lambda file: file.write_text("[" * 99_999), "nests over 50"),
        ("config.json", lambda file: file.write_text('{"a":' * 51 + "1" + "}" * 51), "nests over 50"),
        ("tokenizer.json", lambda file: file.write_text("[" + "[]," * 3_000_000), "4,000,000 values"),
        ("config.json", lambda file: tiny.edit(file, num_hidden_layers=1e9), "over 1,024"),
        ("config.json", lambda file: tiny.edit(file, vocab_size="4000000000"), "over 1,048,576"),
        ("model.safetensors", lambda file: file.write_bytes(struct.pack("<Q", 99 << 20)), "over 16 MB"),
        ("chat_template.jinja", lambda file: (file.touch(), sparse(17 << 20)(file)), "over 16 MB"),
        ("chat_template.jinja", lambda file: file.symlink_to("gone"), "cannot be read"),
        ("config.json", pipe, "not a plain file"),
    ],
)
def test_a_models_file_past_a_limit_is_refused_at_once(folder, name, damage, sentence):
    damage(folder / name)
    with capped(), pytest.raises(TrustgapError, match=f"{name}.*{sentence}"):
        load(str(folder), "reference")


def test_a_tokenizer_may_be_larger_than_other_files(tmp_path):
    (file := tmp_path / "tokenizer.json").write_text("{}" + " " * (17 << 20))
    assert read_json(file) == {}
    os.truncate(file, 129 << 20)
    with capped(50), pytest.raises(TrustgapError, match="over 128 MB"):
        read_json(file)


def test_an_adapters_pattern_cannot_keep_the_process_busy(sound, tmp_path):
    tiny.edit(save_adapter(tmp_path / "lora") / "adapter_config.json", alpha_pattern={"((.*)*)*x": 9})
    with capped(2000):
        assert "merged" in load(str(sound), "tuned", str(tmp_path / "lora")).notes[0]


ODD = st.recursive(
    st.sampled_from(
        [None, True, 0, -1, 3, 1 << 31, 10**400, 0.5, 1e308, float("nan"), "", "(", "\ud800", "F32"]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "(", "1"]), inner),
    max_leaves=3,
)


def changed(data, document):
    """With one value, at any depth, replaced."""
    if not (isinstance(document, dict | list) and document and data.draw(st.integers(0, 5))):
        return data.draw(ODD)
    key = data.draw(st.sampled_from(list(document) if isinstance(document, dict) else range(len(document))))
    document[key] = changed(data, document[key])
    return document


def change_file(data, file):
    content = file.read_bytes()
    if file.suffix == ".json":
        return file.write_text(json.dumps(changed(data, json.loads(content))))
    end = 8 + int.from_bytes(content[:8], "little")
    start = json.dumps(changed(data, json.loads(content[8:end]))).encode()
    return file.write_bytes(struct.pack("<Q", len(start)) + start + content[end:])


@given(st.data())
def test_any_model_or_adapter_is_converted_or_refused(_saved_model, sound, data):
    folder = save_adapter(sound.parent / "changed")
    for file in _saved_model.iterdir():
        (folder / file.name).write_bytes(file.read_bytes())
    change_file(data, file := data.draw(st.sampled_from(sorted(folder.iterdir()))))
    (target := sound.with_name("made.gguf")).unlink(missing_ok=True)
    with capped(2000), suppress(TrustgapError):
        if file.name.startswith("adapter"):
            adapt([sound], [folder / "adapter_config.json"], "lora", target, attach=data.draw(st.booleans()))
        else:
            convert([folder / "config.json", folder / "model.safetensors"], "tiny", target)
        assert weights.read([target]).tensors
