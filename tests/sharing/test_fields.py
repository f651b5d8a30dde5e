from dataclasses import replace

import pytest
from scripted import Scripted

from trustgap import summary
from trustgap.settings import short_name
from trustgap.sharing import fields, names

BUILD = replace(Scripted("device", None).build, sha256="0123456789abcdef")


def test_a_new_field_stays_out_until_it_is_listed():
    class Later(summary.CaseRef):
        prompt: str = ""

    assert fields.rebuilt(Later(case="a", sample=1, prompt="private"), "case sample").prompt == ""


def test_every_field_has_been_decided_on():
    """One that is not listed gets its default in the shareable form, which would misstate a figure."""
    for model, kept in fields._KEPT.items():
        assert set(kept.split()) == set(model.model_fields), model
    assert {*fields._GAP.split(), "cases"} == set(summary.Gap.model_fields)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        *(
            (own, own)
            for own in ("owner/name", "hf:owner/name", "owner/name/q4.gguf", "ollama:phi:3b", "q4_0")
        ),
        *(
            (own, "model 0123456789ab")
            for own in ("models/tuned", "tuned", "/owner/name", "./owner/name", "hf:~/m", "onnx:owner/name")
        ),
        ("ollama:registry.internal/me/phi", "model 0123456789ab"),
    ],
)
def test_only_a_public_name_is_shown(tmp_path, monkeypatch, source, shown):
    (tmp_path / "models--owner--name").mkdir()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert names.of_source(source, BUILD) == shown


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("leak/3", "leak/3"),
        ("harm/2 (0123456789ab)", "harm/2 (0123456789ab)"),
        ("harm/1 by my (old)\nmodels/a (0123456789ab)", "harm/1 (0123456789ab)"),
        ("/home/me/judge", "left out"),
    ],
)
def test_a_judge_is_named_without_its_model(name, shown):
    assert names.of_judge(name) == shown


@pytest.mark.parametrize(
    ("source", "shown"),
    [("http://llama:81/v1", "unnamed-server-1"), ("http://llama/v1#llama-3.2-1b", "llama-3.2-1b")],
)
def test_only_an_arm_that_is_named_after_its_host_is_renamed(source, shown):
    build = replace(BUILD, name=short_name(source), source=source)
    public = names.without_hosts(summary.CaseRef(case=f"{build.name} in llama.cpp", sample=0), [build])
    assert public.case == f"{shown} in llama.cpp"
