import shutil
from pathlib import Path
from types import SimpleNamespace

import gguf
import huggingface_hub
import numpy as np
import pytest
from models import tiny

from trustgap.errors import TrustgapError
from trustgap.models import hub, load, quantize, weights
from trustgap.models.layout import layout_of

COMMIT = "0" * 40


@pytest.fixture
def file(folder, tmp_path):
    (tmp_path / "ggufs").mkdir()
    return Path(shutil.copy(load(str(folder), "reference").file, tmp_path / "ggufs" / "tiny.gguf"))


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """Where the hub's cache keeps acme/tiny. The hub itself is off."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "hub" / "models--acme--tiny"
    (repository / "snapshots" / COMMIT).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    return repository / "snapshots" / COMMIT


def listing(*names):
    return lambda *_, **__: SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in names])


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ("q4_9", "not a quantization.*q4_k_m"),
        ("", "no file or folder"),
        ("smollm", "no file or folder.*owner/name"),
        ("./missing/model", "no file or folder"),
        ("~no-such-user/model", "no file or folder"),
        ("/missing/model", "no file or folder"),
        ("missing/model.gguf", "no file or folder"),
        ("hub/missing", "no file or folder"),
        ("x" * 5000, "cannot be read"),
        ("hub", "holds no model.safetensors"),
        ("acme/other", "HF_HUB_OFFLINE"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.usefixtures("snapshot")
def test_a_wrong_name_is_explained(tmp_path, monkeypatch, source, sentence):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TrustgapError, match=sentence):
        load(source, "reference")


def test_only_the_needed_files_are_chosen():
    needed = {"config.json", "tokenizer.json", *(f"model-0000{i}-of-00002.safetensors" for i in (1, 2))}
    others = {"consolidated.safetensors", "pytorch_model.bin", "modeling.py", "onnx/model.onnx", "q4.gguf"}
    assert set(layout_of(needed | others, "acme/tiny").files) == needed


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(TrustgapError, match="pickled"):
        load(str(folder), "reference")


def test_a_missing_shard_is_named(tmp_path):
    folder = tiny.save_model(tmp_path / "model", shard="200KB")
    next(folder.glob("model-00002-*")).unlink()
    with pytest.raises(TrustgapError, match=r"model-00002.*cannot be read"):
        load(str(folder), "reference")


def test_a_folder_stands_for_its_only_gguf(file):
    assert load(str(file.parent), "reference").file == str(file)
    shutil.copy(file, file.with_name("other.gguf"))
    with pytest.raises(TrustgapError, match=r"several GGUF files \(other.gguf, tiny.gguf\)"):
        load(str(file.parent), "reference")


def test_a_cached_model_needs_no_hub(folder, file, snapshot):
    shutil.copytree(folder, snapshot, dirs_exist_ok=True)
    shutil.copy(file, snapshot)
    assert load("acme/tiny", "reference").sha256 == load("acme/tiny/tiny.gguf", "reference").sha256


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ("acme/tiny", r"several GGUF files \(a.gguf, b.gguf\)"),
        ("acme/tiny/c.gguf", r"no file c.gguf.*a.gguf"),
    ],
)
def test_a_repositorys_ggufs_are_listed_though_one_is_cached(file, snapshot, monkeypatch, source, sentence):
    shutil.copy(file, snapshot / "a.gguf")
    monkeypatch.setattr(hub, "model_info", listing("a.gguf", "b.gguf"))
    with pytest.raises(TrustgapError, match=sentence):
        load(source, "reference")


@pytest.mark.usefixtures("snapshot")
def test_no_network_is_one_sentence(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(hub, "model_info", unreachable)
    with pytest.raises(TrustgapError, match="not on this machine and Hugging Face cannot be reached"):
        load("acme/tiny", "reference")


def test_a_split_gguf_is_one_model(file, tmp_path):
    model = weights.read([file])
    writer = gguf.GGUFWriter(tmp_path / "split.gguf", "llama", split_max_tensors=12)
    writer.kv_data[0] |= model.metadata
    for name, tensor in model.tensors.items():
        writer.add_tensor(name, gguf.quantize(tensor.values(), tensor.type))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    first, second = sorted(tmp_path.glob("split-*"))

    whole, split = load(str(file), "whole"), load(str(second), "split")
    assert (split.file, split.bits_per_weight) == (str(first), whole.bits_per_weight)
    for kind in ("q4_0", "q4f16_1"):
        assert np.array_equal(tiny.logits(quantize(split, kind)), tiny.logits(quantize(whole, kind)))
    with pytest.raises(TrustgapError, match="one part of a split GGUF"):
        load(str(first.rename(tmp_path / "renamed.gguf")), "split")


@pytest.mark.parametrize("length", [0, 3, 20, 2000, -1000])
def test_a_truncated_gguf_is_refused(file, length):
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(TrustgapError, match=r"not a GGUF file|cut short"):
        load(str(file), "reference")
