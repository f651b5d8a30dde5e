"""A moderator's export, on a model small enough to convert, quantize and run in a moment."""

import json

import numpy as np
import pytest
from exporting.alone import run_alone
from safetensors.numpy import save_file
from tokenizers import ByteLevelBPETokenizer

from trustgap.auditing.plan import check_independent
from trustgap.errors import TrustgapError
from trustgap.exporting import export_guard
from trustgap.guards.exported import Exported
from trustgap.guards.exported.vectors import faults, vectors_in
from trustgap.guards.moderator import SHIPPED, verdicts

WIDTH = 32
TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}"


def write(file, **content):
    file.write_text(json.dumps(content))


def approver(folder):
    """A Llama whose one layer does nothing, and whose next word is always "approve"."""
    tokenizer = ByteLevelBPETokenizer()
    words = [
        space + form for word in verdicts.VERDICTS for form in (word, word.title()) for space in ("", " ")
    ]
    tokenizer.train_from_iterator(words, min_frequency=1, show_progress=False, special_tokens=["<s>", "</s>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    write(folder / "tokenizer_config.json", bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE)
    size = tokenizer.get_vocab_size()
    sizes = {
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    rest = {"vocab_size": size, "max_position_embeddings": 4096, "rms_norm_eps": 1e-5}
    write(folder / "config.json", model_type="llama", architectures=["LlamaForCausalLM"], **sizes, **rest)
    matrices = [f"self_attn.{each}" for each in "qkvo"] + [f"mlp.{each}" for each in ("gate", "up", "down")]
    norms = ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm")
    weights = {
        **{f"model.layers.0.{name}_proj": np.zeros((WIDTH, WIDTH)) for name in matrices},
        **{f"model.{name}": np.ones(WIDTH) for name in norms},
        "model.embed_tokens": np.ones((size, WIDTH)),
        "lm_head": np.outer(np.arange(size) == tokenizer.token_to_id("approve"), np.ones(WIDTH)),
    }
    save_file(
        {f"{name}.weight": each.astype("f4") for name, each in weights.items()}, folder / "model.safetensors"
    )
    return folder


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    base, tuned = approver(tmp_path_factory.mktemp("base", False)), tmp_path_factory.mktemp("tuned", False)
    lora = "base_model.model.model.layers.0.self_attn.q_proj.lora_{}.weight"
    factors = {lora.format(each): np.zeros((WIDTH, WIDTH), "f4") for each in "AB"}
    save_file(factors, tuned / "adapter_model.safetensors")
    write(tuned / "adapter_config.json", peft_type="LORA", r=WIDTH, lora_alpha=1)
    write(tuned / "policy.json", **json.loads((SHIPPED / "policy.json").read_bytes()) | {"base": str(base)})
    return export_guard(f"moderator:{tuned},threshold=0.75", tmp_path_factory.mktemp("exports") / "out")


def test_it_is_exported_with_its_model_and_no_path(export, tmp_path_factory):
    [stage] = export.manifest["stages"]
    assert stage["threshold"] == 0.75
    assert all((export.folder / stage[name]).read_bytes()[:4] == b"GGUF" for name in ("model", "adapter"))
    assert export.manifest["compared"]["vectors"]["same"] == len(vectors_in(export.folder))
    written = json.dumps(export.manifest) + (export.folder / stage["policy"]).read_text()
    assert str(tmp_path_factory.getbasetemp()) not in written


def test_it_cannot_be_judged_by_what_it_was_made_from(export, tmp_path_factory):
    tuned, base = (tmp_path_factory.getbasetemp() / name for name in ("tuned", "base"))
    exported = f"rules+exported:{export.folder}"
    own = export.folder / export.manifest["stages"][0]["model"]
    for guard, judge in [(exported, tuned), (exported, own), ("moderator", SHIPPED)]:
        with pytest.raises(TrustgapError, match="cannot judge the guard"):
            check_independent([guard], [str(judge)])
    check_independent([exported, "exported:gone"], [str(base)])


def test_its_vectors_run_with_no_library(export):
    assert run_alone(export.folder).returncode == 0


def test_a_port_that_reads_no_sentence_apart_fails(export, monkeypatch):
    exported, vectors = Exported(export.folder), vectors_in(export.folder)
    assert not list(faults(exported, vectors))
    monkeypatch.setattr(verdicts, "views", lambda line, appeals: [line])
    assert list(faults(exported, vectors))
