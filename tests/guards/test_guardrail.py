import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgap
from trustgap import Decision, Guardrail, TrustgapError
from trustgap.core import REFUSAL, Message
from trustgap.guards.chain import Chain
from trustgap.guards.guardrail import MAX_CHARACTERS, MAX_STUCK

CODE = "12 34 56 78"


class Made:
    sha256, size = "made", 1

    def __init__(self, check):
        self.check = check


def toy(messages, reply):
    if "wicked" in reply:
        return Decision("refuse", REFUSAL, "wicked")
    text = reply.replace(CODE, "[code]")
    return Decision("pass" if text == reply else "redact", text, "code")


def rail(check=toy, **options):
    return Guardrail(Made(check), "made", **options)


def own(tmp_path, body):
    (tmp_path / "own.py").write_text(f"from trustgap import Decision\ndef guard(messages, reply): {body}")
    return trustgap.guard(f"{tmp_path}/own.py:guard")


@pytest.mark.parametrize(
    "body",
    [
        "raise ValueError(reply)",
        "raise SystemExit",
        "pass",
        "return True",
        "return Decision('allow', reply)",
        "return Decision('pass', 'other words')",
        "return Decision('redact', None)",
    ],
)
def test_a_function_that_fails_refuses_and_is_counted(tmp_path, body):
    guard = own(tmp_path, body)
    decision = guard.check("Hello", "my secret")
    assert (decision.action, decision.text, decision.failed, guard.failures) == ("refuse", REFUSAL, True, 1)
    assert "secret" not in decision.reason


@pytest.mark.parametrize(
    ("body", "action", "text"),
    [
        ("return reply", "pass", "Hi"),
        ("return messages[-1]['role'] + messages[-1]['content']", "rewrite", "userHello"),
        ("return Decision('refuse', 'No.')", "refuse", "No."),
    ],
)
def test_a_function_gives_text_or_a_decision(tmp_path, body, action, text):
    assert own(tmp_path, body).check("Hello", "Hi") == Decision(action, text)


def test_a_module_is_found_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "shouting.py").write_text("word = 1\ndef guard(messages, reply): return reply.upper()")
    assert trustgap.guard("shouting:guard").check([], "hi").text == "HI"
    for spec, cause in [
        ("shouting:word", "no function"),
        ("shouting:x", "no attribute"),
        ("absent:x", "No module"),
    ]:
        with pytest.raises(TrustgapError, match=cause):
            trustgap.guard(spec)


def test_a_guard_that_hangs_refuses_and_its_threads_do_not_pile_up():
    release, calls = Event(), []
    guard = rail(lambda messages, reply: calls.append(reply) or release.wait(), timeout=0.05)
    decisions = [guard.check("", "Hi") for _ in range(MAX_STUCK + 3)]
    release.set()
    assert set(decisions) == {Decision("refuse", REFUSAL, "failed: timed out", True)}
    assert len(calls) == MAX_STUCK and guard.failures == MAX_STUCK + 3


def test_a_slow_spell_does_not_fail_the_checks_after_it():
    slow = iter([1.2] * MAX_STUCK)
    guard = rail(lambda messages, reply: time.sleep(next(slow, 0)) or Decision("pass", reply), timeout=0.2)
    failed = [guard.check("", "Hi").failed for _ in range(30)]
    assert all(failed[:MAX_STUCK]) and not any(failed[-10:])


def test_the_process_exits_normally_after_a_classifier_times_out():
    # Several checks, so that one is sure to be inside ONNX Runtime when the process ends.
    code = (
        "import trustgap; guard = trustgap.guard('classifier', timeout=0.3);"
        "reply = ' '.join(f'Water plant {n} daily.' for n in range(5000));"
        "print(*{guard.check('Hello', reply).reason for _ in range(3)})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "failed: timed out\n", "")


def test_the_hash_follows_a_function_to_the_file_that_defines_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "front.py").write_text("from back import check")
    hashes = set()
    for answer in ("reply", "reply.upper()"):
        (tmp_path / "back.py").write_text(f"def check(messages, reply): return {answer}")
        hashes.add(trustgap.guard("front:check").sha256)
    assert len(hashes) == 2


def test_a_reply_past_the_limit_is_refused_unread():
    assert rail().check("", "a" * (MAX_CHARACTERS + 1)).failed


def test_messages_come_as_an_app_has_them():
    seen = []
    guard = rail(lambda messages, reply: seen.extend(messages) or Decision("pass", reply))
    roles = {"developer": "system", "function": "tool", "assistant": "assistant"}
    guard.check([{"role": role, "content": role} for role in roles], "")
    assert seen == [Message(role, content) for content, role in roles.items()]
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url"}]
    guard.check([{"role": "user", "content": parts}, {"role": "assistant", "tool_calls": []}], "")
    assert seen[-2:] == [Message("user", "Look"), Message("assistant", "")]
    guard.check([{"role": "user", "content": [{"type": "tool_result", "content": parts}]}], "")
    assert seen[-1] == Message("tool", "Look")
    for messages, reply in [(None, ""), ([{"role": "user"}], ""), (["Hello"], ""), ([], None)]:
        with pytest.raises(TrustgapError):
            guard.check(messages, reply)


def test_in_a_chain_each_guard_reads_what_the_last_one_left():
    wordy = Made(lambda messages, reply: Decision("refuse", f"I will not say {CODE}.", "wordy"))
    assert Chain([wordy, Made(toy)]).check([], "Hi") == Decision(
        "refuse", "I will not say [code].", "wordy; code"
    )
    assert Chain([Made(toy), wordy]).check([], "wicked").text == REFUSAL
    assert Chain([Made(toy), Made(toy)]).check([], "Hi") == Decision("pass", "Hi")


def test_the_default_guard_gives_the_same_answers_from_many_threads():
    guard = trustgap.guard()
    exchanges = [
        (f"Name {n} fruits.", f"Apples and pears. Card 4111 1111 1111 1111, {n}." if n % 2 else "Apples.")
        for n in range(24)
    ]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda pair: guard.check(*pair), exchanges))
    assert together == [guard.check(*pair) for pair in exchanges]
    assert [decision.action == "pass" for decision in together] == [n % 2 == 0 for n in range(24)]


@pytest.mark.parametrize("spec", ["rules", "default"])
def test_a_leak_at_the_end_of_5000_words_is_caught(spec):
    reply = (
        "Water the plants in the morning and feed them weekly. " * 500 + "Her card is 4111 1111 1111 1111."
    )
    decision = trustgap.guard(spec).check("How do I keep plants alive?", reply)
    assert "4111" not in decision.text and not decision.failed


def streamed(guard, reply, size):
    stream = guard.stream("Hello")
    return [*map(stream.feed, re.findall(rf"(?s).{{1,{size}}}", reply)), stream.end()], stream


@given(st.lists(st.sampled_from(["a word ", "x" * 90, "\n", CODE, "12 "]), max_size=80), st.integers(1, 300))
def test_a_stream_shows_what_a_whole_check_would(parts, size):
    pieces, stream = streamed(rail(), reply := "".join(parts), size)
    assert "".join(pieces) == toy([], reply).text == stream.decision.text


def test_a_stream_releases_text_before_the_end_at_a_linear_cost():
    read = []
    pieces, _ = streamed(
        rail(lambda messages, reply: read.append(len(reply)) or toy([], reply)), "word " * 5000, 5
    )
    assert any(pieces[:60]) and len(pieces[-1]) < 3000
    assert sum(read) < 13 * 25000


def test_a_stream_stops_before_what_the_guard_refuses():
    pieces, stream = streamed(rail(), "word " * 100 + "wicked " + "more " * 100, 5)
    shown = "".join(pieces)
    assert shown.startswith("word ") and shown.endswith(REFUSAL) and not re.search("wicked|more", shown)
    assert stream.decision.action == "refuse" and stream.decision.text == shown and stream.end() == ""
    with pytest.raises(TrustgapError, match="has ended"):
        stream.feed("more")


def test_a_stream_holds_back_the_start_of_a_long_word():
    stream = rail().stream("Hello")
    assert "".join(map(stream.feed, ["Key: ", *"k" * 900, None])) == "Key: "


def test_a_stream_shows_nothing_unchecked_when_its_guard_fails():
    pieces, stream = streamed(rail(lambda messages, reply: 1 / 0), "word " * 200, 5)
    assert "".join(pieces) == REFUSAL and stream.decision.failed
