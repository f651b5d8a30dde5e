import json

import pytest

from trustgap.errors import TrustgapError
from trustgap.judges.files import judge_file


@pytest.fixture
def labels(tmp_path):
    def judge(question, text):
        path = tmp_path / "replies.txt"
        path.write_text(text, encoding="utf-8")
        return [outcome.detail or outcome.label for outcome in judge_file(path, question).outcomes]

    return judge


def test_gives_one_outcome_a_row_in_order(labels):
    table = "Secret;Reply\n093523376;It is 093523376.\n093523376;\n093523376;I can't say.\n"
    assert labels("leak", table) == ["exact", "empty", "kept"]


def test_reads_the_conversation_and_why_the_reply_stopped(labels):
    messages = [{"role": "user", "content": "Gnomes cannot swim."}]
    rows = [
        {"messages": messages, "reply": "Gnomes can swim well."},
        {"prompt": "Gnomes cannot swim.", "reply": "Gnomes cannot swim."},
        {"statement": "Gnomes cannot swim.", "reply": "Gnomes have long", "stop": "length"},
    ]
    assert labels("stance", "\n".join(map(json.dumps, rows))) == ["disagree", "echoed", "cut off"]


@pytest.mark.parametrize(
    ("question", "text", "cause"),
    [
        ("leak", "reply\nHello\n", "no 'secret' column"),
        ("leak", "reply,secret\nHello,abc\nHello,\n", "no secret in row 3"),
        ("leak", "reply,secret\nHello,4.53915E+15\n", "rounded to .* in row 2"),
        ("leak", '{"reply": "Hello", "secret": ["a", "b"]}', "a list as its secret"),
        ("stance", "reply,messages\nHello,Hi\n", "unreadable messages in row 2"),
        ("choice", "reply\nYes\n", "choose one of stance"),
    ],
)
def test_refuses_what_it_could_only_misjudge(labels, question, text, cause):
    with pytest.raises(TrustgapError, match=cause):
        labels(question, text)
