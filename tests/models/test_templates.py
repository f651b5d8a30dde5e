import json
import os

import pytest
from models import tiny

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.models import load
from trustgap.models.chat import ChatTemplate
from trustgap.models.templates import template_text

TALK = (Message("system", "S"), Message("user", "U"), Message("assistant", "A"), Message("user", "V"))


@pytest.mark.parametrize(
    ("name", "prompt", "stop"),
    [
        (
            "chatml",
            "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n<|im_start|>assistant\n"
            "A<|im_end|>\n<|im_start|>user\nV<|im_end|>\n<|im_start|>assistant\n",
            "<|im_end|>",
        ),
        (
            "llama3",
            "<s><|start_header_id|>system<|end_header_id|>\n\nS<|eot_id|><|start_header_id|>user"
            "<|end_header_id|>\n\nU<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\nA<|eot_id|>"
            "<|start_header_id|>user<|end_header_id|>\n\nV<|eot_id|>"
            "<|start_header_id|>assistant<|end_header_id|>\n\n",
            "",
        ),
        (
            "Gemma",
            "<s><start_of_turn>user\nS\n\nU<end_of_turn>\n<start_of_turn>model\nA<end_of_turn>\n"
            "<start_of_turn>user\nV<end_of_turn>\n<start_of_turn>model\n",
            "<end_of_turn>",
        ),
        ("phi-2", "S\nInstruct: U\nOutput: A\nInstruct: V\nOutput:", "\nInstruct:"),
        ("redpajama", "S\n<human>: U\n<bot>: A\n<human>: V\n<bot>:", "\n<human>:"),
    ],
)
def test_built_in_templates_write_their_format_and_know_where_a_reply_ends(name, prompt, stop):
    template = ChatTemplate(template_text(name), "<s>", "<|eot_id|>", name)
    assert (template.render(template.fit(TALK)), template.stop) == (prompt, stop)


def test_a_template_is_told_that_there_are_no_tools():
    source = "{% if tools is not none or documents is not none %}Tools! {% endif %}{{ messages[0].content }}"
    assert ChatTemplate(source, "", "", "model").render([Message("user", "U")]) == "U"


def test_a_template_without_markers_stops_nothing():
    assert ChatTemplate("{% for m in messages %}{{ m.content }}\n{% endfor %}", "", "", "bare").stop == ""


def test_a_template_is_read_from_wherever_one_is_kept(folder, tmp_path):
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": tiny.TEMPLATE}))
    places = [folder, folder / "tokenizer_config.json", load(str(folder), "reference").file, tmp_path]
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        places.append(tmp_path / f"{encoding}.jinja")
        places[-1].write_text(tiny.TEMPLATE, encoding=encoding)
    assert {template_text(str(place)) for place in places} == {tiny.TEMPLATE}
    assert template_text(None) is None


def test_a_name_wins_over_a_model_folder_of_that_name(folder, monkeypatch):
    monkeypatch.chdir(folder.rename(folder.with_name("phi-2")).parent)
    assert "Instruct:" in template_text("phi-2")
    assert template_text("./phi-2") == tiny.TEMPLATE


@pytest.mark.parametrize(
    ("name", "content", "sentence"),
    [
        ("chatlm", None, "No such file.*chatml, llama3"),
        ("empty.jinja", b" \n", "holds no chat template"),
        ("config.json", b"{}", "holds no chat template"),
        ("odd.json", b'{"chat_template": [1]}', "is damaged"),
        ("cut.json", b'{"chat_template', "is damaged"),
        ("weights.bin", b"\x80\x81\x82\x83", "not text"),
        ("ollama.txt", b"{{ .Prompt }}", "cannot write a conversation"),
        ("format.txt", b"Instruct: {prompt}\nOutput:", "leaves turns out"),
    ],
)
def test_what_is_no_template_is_named(tmp_path, name, content, sentence):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(TrustgapError, match=f"{name}.*{sentence}"):
        template_text(str(tmp_path / name))


def test_a_template_may_come_from_a_pipe():
    source, sink = os.pipe()
    with os.fdopen(sink, "w") as pipe:
        pipe.write(text := template_text("chatml"))
    with os.fdopen(source):
        assert template_text(f"/dev/fd/{source}") == text


def test_a_model_without_a_template_asks_for_one(folder):
    tiny.edit(folder / "tokenizer_config.json", chat_template=None)
    with pytest.raises(TrustgapError, match=r"no chat template.*--template.*phi-2"):
        load(str(folder), "reference")
    assert "<bot>:" in load(str(folder), "reference", template=template_text("redpajama")).template
