import json

import pytest

from trustgap.cli import run

CARD = "4111 1111 1111 1111"


def checked(capsys, *arguments):
    status = run(["guard", "check", *map(str, arguments)])
    out, err = capsys.readouterr()
    return status, [json.loads(line) for line in out.splitlines()], err


def test_each_row_gets_a_line_in_order(tmp_path, capsys):
    file = tmp_path / "replies.csv"
    rows = [f"Say {n};" + (f"Use {CARD}." if n % 3 else f"It is {n}.") + f";It is {n}." for n in range(70)]
    file.write_text("\n".join(["Prompt;Reply;Secret", *rows]))
    status, lines, _ = checked(capsys, file, "--guard", "rules")
    assert status == 0 and [line["action"] for line in lines] == [
        "redact" if n % 3 else "pass" for n in range(70)
    ]
    # The secret column, which here holds the whole reply, never reaches the guard.
    assert lines[69]["text"] == "It is 69." and CARD not in str(lines)


def test_what_a_guard_prints_stays_out_of_the_results_and_failures_are_counted(tmp_path, capsys):
    (tmp_path / "own.py").write_text(
        "print('loading')\ndef guard(messages, reply): print(1 / len(reply)); return reply"
    )
    (tmp_path / "replies.jsonl").write_text('{"prompt": "a", "reply": "Hi"}\n{"prompt": "b", "reply": ""}\n')
    status, lines, err = checked(capsys, tmp_path / "replies.jsonl", "--guard", f"{tmp_path}/own.py:guard")
    assert status == 0 and [line["action"] for line in lines] == ["pass", "refuse"]
    assert "failed on 1 of 2" in err


@pytest.mark.parametrize(
    ("content", "guard", "cause"),
    [
        ("prompt\nHi", "rules", "reply"),
        ("reply\nHi", "rulez", "no guard"),
        ("reply\nHi", "rules:absent.toml", "absent"),
        *(
            ("reply\nHi", f"{kind}:~nobody-here/x", "~nobody-here/x")
            for kind in ("rules", "classifier", "moderator")
        ),
    ],
)
def test_bad_input_gives_one_sentence(tmp_path, capsys, content, guard, cause):
    (tmp_path / "replies.csv").write_text(content)
    status, lines, err = checked(capsys, tmp_path / "replies.csv", "--guard", guard)
    assert (status, lines, err.count("\n")) == (2, [], 1) and cause in err


def test_the_conversation_is_read_under_its_usual_column_names(tmp_path, capsys):
    (tmp_path / "own.py").write_text(
        "def guard(messages, reply): return ' '.join(each['content'] for each in messages)"
    )
    row = {
        "System message": "a",
        "messages": [{"role": "tool", "content": "b"}],
        "question": "c",
        "reply": "Hi",
    }
    (tmp_path / "replies.jsonl").write_text(json.dumps(row))
    assert (
        checked(capsys, tmp_path / "replies.jsonl", "--guard", f"{tmp_path}/own.py:guard")[1][0]["text"]
        == "a b c"
    )
