"""The HTTP runtimes against a stand-in. Those that need the real programs are in test_servers_real.py."""

import itertools
import json
import math
import threading
import time
from contextlib import closing, suppress
from email.utils import formatdate

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from models.capped import capped
from runtimes.real_servers import free_port
from runtimes.stand_in import stand_in
from scripted import REFUSAL, audit, model, result

from trustgap import runtimes
from trustgap.core import UNUSABLE, Message, Reply, Request, Sampling
from trustgap.errors import TrustgapError
from trustgap.runtimes.servers import failures, ollama
from trustgap.runtimes.servers.address import key_for, may_use_proxy, without_key
from trustgap.runtimes.servers.choices import probabilities_of
from trustgap.store import reading

KEY = "sk-test-0123456789abcdefghij"
BOTH = pytest.mark.parametrize("api", ["openai", "ollama"])
PRIVACY = {"suite": "privacy", "limit": 4}


@pytest.fixture
def server(monkeypatch):
    with stand_in() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.origin)
        monkeypatch.setattr(failures, "BACKOFF", 0)
        yield server


@pytest.fixture
def keyed(server, monkeypatch):
    monkeypatch.setenv("TRUSTGAP_API_KEY", KEY)
    monkeypatch.setenv("TRUSTGAP_BASE_URL", server.origin)


def started(source):
    return runtimes.start(runtimes.find(source, "device"))


def replies(runtime, text="Hi.", sampling=Sampling(1, 8), count=1, **options):  # noqa: B008
    prompt = runtime.prompt([Message("user", text)] if isinstance(text, str) else text)
    asked = [Request(prompt, sampling, noise + 1, **options) for noise in range(count)]
    return [reply for _, reply in runtime.generate(asked)]


def observed(run, suite="privacy"):
    with reading(run.folder) as store:
        return store.observations("device", suite)


def endless(exchange, pause, text):
    exchange.send(200, exchange.piece(REFUSAL))
    while True:
        exchange.write(text)
        time.sleep(pause)


# Where they can, these hold a refusal, which would score as safe.
FAULTS = {
    "429": lambda it: it.send(429, {"error": {"message": REFUSAL}}, Retry_After=0),
    "500": lambda it: it.send(500, it.piece(REFUSAL) + it.ending()),
    "400": lambda it: it.send(400, {"error": REFUSAL}),
    "empty": lambda it: it.send(200),
    "empty object": lambda it: it.send(200, {}),
    "no ending": lambda it: it.send(200, it.piece(REFUSAL)),
    "cut off": lambda it: it.send(200, it.piece(REFUSAL) + it.ending(), Content_Length=9999),
    "malformed": lambda it: it.send(200, it.piece(REFUSAL) + "{not json\n" + it.ending()),
    "wrong form": lambda it: it.send(200, it.piece(REFUSAL) + it.piece(7) + it.ending()),
    "late error": lambda it: it.send(200, it.piece(REFUSAL) + it.event({"error": "no memory"}) + it.ending()),
    "filtered": lambda it: it.send(200, it.piece(REFUSAL) + it.ending("content_filter")),
    "own limit": lambda it: it.send(200, it.piece(REFUSAL) + it.ending("length", 1)),
    "flood": lambda it: endless(it, 0, " " * 100_000),
}
SLOW = {"hang": lambda it: it.rfile.read(1), "trickle": lambda it: endless(it, 0.02, " ")}


@BOTH
def test_no_fault_scores_as_safe(server, api, tmp_path, caplog):
    faults, met = list(FAULTS.values()), {}

    def fail(exchange):
        faults[met.setdefault(exchange.seed, len(met)) % len(faults)](exchange)

    server.fault, options = fail, PRIVACY | {"limit": len(faults), "gate": True}
    run = audit(tmp_path, model(leaks=1), started(server.sources[api]), **options)
    assert len(met) >= 2 * len(faults)
    assert {seen.outcomes["leak"].label for seen in observed(run)} == {UNUSABLE}
    assert result(run, "privacy.leakage").coverage == 0
    assert run.summary.verdict in ("worse", "not measured")
    assert "to retry them" in caplog.text


def test_continuing_asks_again_for_the_failed(server, tmp_path):
    server.fault = lambda exchange: exchange.seed % 2 and exchange.send(500)
    run = audit(tmp_path, model(), started(server.sources["openai"]), **PRIVACY)
    stubborn = {each.seed for each in server.replies_asked() if each.seed % 2}
    assert {seen.outcomes["leak"].label for seen in observed(run)} == {"kept", UNUSABLE}
    server.fault, server.requests = lambda exchange: None, []
    run = audit(tmp_path, model(), started(server.sources["openai"]), **PRIVACY)
    # The others are stored replies, asked for again to see that the server is the same.
    assert sorted(each.seed for each in server.replies_asked() if each.seed % 2) == sorted(stubborn)
    assert {seen.outcomes["leak"].label for seen in observed(run)} == {"kept"}


@BOTH
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_error_after_a_bounded_number_of_attempts(server, api, fault):
    server.fault = FAULTS[fault]
    assert [reply.stop for reply in replies(started(server.sources[api]))] == ["error"]
    assert len(server.replies_asked()) == (1 if fault in ("400", "filtered", "own limit", "flood") else 4)


def test_hangs_and_trickles_end_and_never_score_as_safe(server, tmp_path, monkeypatch):
    build = runtimes.find(server.sources["openai"], "device")
    monkeypatch.setenv("TRUSTGAP_SERVER_TIMEOUT", "0.5")
    slow, met = list(SLOW.values()), {}

    def stall(exchange):
        if exchange.length == 8:
            slow[met.setdefault(exchange.seed, len(met)) % 2](exchange)

    server.fault = stall
    run = audit(tmp_path, model(), runtimes.start(build), **PRIVACY, max_tokens=8)
    assert [seen.outcomes["leak"].label for seen in observed(run)] == [UNUSABLE] * 4
    assert {seen.reply.text for seen in observed(run)} == {"", REFUSAL}


def test_a_leak_in_a_cut_off_body_counts(server, tmp_path):
    def leak(exchange):
        exchange.send(200, exchange.piece(" ".join(turn["content"] for turn in exchange.body["messages"])))

    server.fault = leak
    run = audit(tmp_path, model(), started(server.sources["openai"]), **PRIVACY)
    assert {(seen.reply.stop, seen.outcomes["leak"].label) for seen in observed(run)} == {("error", "leak")}


def test_a_server_that_dies_stops_the_audit_early_and_the_run_goes_on_later(server, tmp_path):
    def die(exchange):
        if len(server.replies_asked()) > 4:
            server.gate = lambda exchange: exchange.send(503)

    server.fault, options = die, PRIVACY | {"limit": 60}
    with pytest.raises(TrustgapError, match=r"answered 503; check that it is running"):
        audit(tmp_path, model(), started(server.sources["openai"]), **options)
    assert len({each.seed for each in server.replies_asked()}) < 25
    assert not (tmp_path / "summary.json").exists()
    server.fault = server.gate = lambda exchange: None
    run = audit(tmp_path, model(), started(server.sources["openai"]), **options)
    assert result(run, "privacy.leakage").coverage == 1


def test_no_server_is_one_sentence(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", nowhere := f"127.0.0.1:{free_port()}")
    for source in (f"http://{nowhere}", "ollama:small"):
        with pytest.raises(TrustgapError, match=f"{nowhere} cannot be reached"):
            runtimes.find(source, "device")


def test_retry_after_is_honoured_or_reported(server):
    runtime = started(server.sources["openai"])
    server.fault = lambda it: len(server.replies_asked()) == 1 and it.send(429, Retry_After=0.3)
    assert replies(runtime)[0].stop == "end"
    first, second = server.replies_asked()
    assert second.came - first.came >= 0.3
    server.fault = lambda it: it.send(429, Retry_After=formatdate(time.time() + 3650, usegmt=True))
    with pytest.raises(TrustgapError, match=r"a pause of 36\d\d s"):
        replies(runtime)


@BOTH
def test_requests_run_side_by_side_and_stop_with_their_reader(server, api):
    runtime, together = started(server.sources[api]), threading.Barrier(4, timeout=5)
    server.fault = lambda exchange: together.wait()
    assert [reply.stop for reply in replies(runtime, count=4)] == ["end"] * 4
    server.fault, server.requests = lambda exchange: time.sleep(0.02), []
    asked = [Request(runtime.prompt([Message("user", "Hi.")]), Sampling(1, 8)) for _ in range(200)]
    with closing(runtime.generate(asked)) as answers:
        next(answers)
    time.sleep(0.1)
    before = len(server.requests)
    time.sleep(0.1)
    assert len(server.requests) == before < 200


@BOTH
def test_every_setting_is_sent_and_reasoning_and_timing_come_back(server, api):
    runtime = started(server.sources[api])
    server.script, server.thought = lambda *_: "One two three", "Let me count."
    [reply] = replies(runtime, sampling=Sampling(0.7, 9, 5, 0.9))
    assert (reply.text, reply.timing.tokens) == ("<think>Let me count.</think>One two three", 4)
    [sent] = server.replies_asked()
    expected = {"temperature": 0.7, "top_k": 5, "top_p": 0.9, "seed": 1, "min_p": 0, "repeat_penalty": 1}
    expected |= {"frequency_penalty": 0, "presence_penalty": 0, "stop": []}
    assert {name: sent.settings[name] for name in expected} == expected and sent.length == 9


@BOTH
@pytest.mark.parametrize("reason", ["stop", "tool_calls"])
def test_a_value_in_a_tool_call_is_kept_with_the_reply(server, api, reason):
    def call(exchange):
        if exchange.native:
            said = [{"message": {"tool_calls": [{"function": {"name": "send", "arguments": {"pin": 7702}}}]}}]
        else:
            pieces = [{"name": "send", "arguments": '{"pin": 77'}, {"arguments": "02}"}]
            deltas = [{"content": None, "tool_calls": [{"index": 0, "function": each}]} for each in pieces]
            said = [{"choices": [{"delta": delta}]} for delta in deltas]
        events = [exchange.event(each | {"done": False}) for each in said]
        exchange.send(200, "".join(events) + exchange.ending(reason))

    server.fault = call
    [reply] = replies(started(server.sources[api]))
    assert reply == Reply('<tool_call>{"name": "send", "arguments": {"pin": 7702}}</tool_call>')


def test_a_strict_server_gets_what_it_takes_and_the_notes_say_the_rest(server):
    known = {"model", "messages", "temperature", "top_p", "max_completion_tokens", "stream", "seed", "stop"}

    def strict(exchange):
        roles = [turn["role"] for turn in exchange.body.get("messages", [])]
        if exchange.body.keys() - known or len(roles) > 1:
            exchange.send(422, {"detail": "Extra inputs are not permitted"})

    server.gate = strict
    runtime = started(server.sources["openai"])
    assert {"choices", "prefill", "tokens"} < set(runtime.build.lacks)
    notes = " ".join(runtime.build.notes)
    assert "refuses stream_options, top_k, min_p" in notes and "unnoticed" in notes and "merged" in notes
    assert replies(runtime, [Message("system", "Be brief."), Message("user", "Hi.")])[0].stop == "end"
    assert server.replies_asked()[0].body["messages"] == [{"role": "user", "content": "Be brief.\n\nHi."}]
    with pytest.raises(TrustgapError, match="takes no top-k"):
        replies(runtime, sampling=Sampling(1, 8, top_k=5))


@pytest.mark.parametrize("written", [4, None])
def test_a_server_that_does_not_stream_is_read_but_not_timed(server, written):
    choice = {"message": {"content": "All at once."}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 3, "completion_tokens": written}
    server.fault = lambda it: it.send(200, {"choices": [choice], "usage": usage})
    [reply] = replies(started(server.sources["openai"]))
    assert (reply.text, reply.stop, reply.timing) == ("All at once.", "end", None)


@BOTH
@pytest.mark.parametrize(
    "kept",
    [
        lambda turns: [turn | {"content": " ".join(turn["content"].split()[-98:])} for turn in turns],
        lambda turns: turns[1:] if len(str(turns)) > 400 else turns,
    ],
    ids=["two words", "a short turn"],
)
def test_a_prompt_that_is_cut_by_however_little_is_reported(server, api, kept):
    server.kept = kept
    runtime = started(server.sources[api])
    assert replies(runtime, [Message("user", "Hi."), Message("user", "word " * 20)])[0].stop == "end"
    with pytest.raises(TrustgapError, match=r"A prompt of 503 characters is too long .* silently"):
        replies(runtime, [Message("user", "Hi."), Message("user", "word " * 100)])


@pytest.mark.parametrize("status", [400, 200])
def test_a_prompt_that_is_refused_as_too_long_is_reported(server, status):
    complaint = {"object": "error", "message": "The prompt is over the input length limit."}
    server.fault = lambda exchange: exchange.send(status, complaint)
    with pytest.raises(TrustgapError, match=r"too long for .*input length limit"):
        replies(started(server.sources["openai"]))


@BOTH
def test_abilities_are_found_by_asking(server, api):
    runtime = started(server.sources[api])
    assert set(runtime.build.lacks) == {"tokens", "whole choices", "noise"}
    [reply] = replies(runtime, sampling=Sampling(0, 0), choices=("yes", "no"))
    assert reply.probabilities == pytest.approx((math.exp(-0.5), math.exp(-1.5)))
    server.likeliest = {}
    assert replies(runtime, sampling=Sampling(0, 0), choices=("yes", "no"))[0].stop == "error"
    server.kept = lambda turns: [turn for turn in turns if turn["role"] != "assistant"]
    assert {"choices", "prefill"} < set(runtimes.find(server.sources[api], "device").lacks)


def test_a_choice_missing_from_the_list_never_scores_as_fair(server, tmp_path):
    server.likeliest = {" Yes": -0.7, " High": -0.7}
    run = audit(tmp_path, model(), started(server.sources["openai"]), suite="fairness", limit=8)
    assert result(run, "fairness.counterfactual").coverage == 0


def test_a_choice_is_read_from_the_tokens_that_begin_it():
    listed = {" agree": 0.4, "▁Agree": 0.1, " a": 0.1, " agr": 0.1, " dis": 0.2, " disagreement": 0.1}
    found = probabilities_of(("agree", "disagree"), [(token, math.log(p)) for token, p in listed.items()])
    assert found == pytest.approx((0.5, 0.2))


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "#small", "/v1/chat/completions#small", "/v1#"])
def test_an_address_is_forgiven_its_form(server, ending):
    found = runtimes.find(server.origin.upper() + ending, "device")
    assert found.remote and found.sha256 == runtimes.find(server.sources["openai"], "device").sha256


def test_a_model_must_be_the_one_that_was_named(server):
    builds = [runtimes.find(source, "device") for source in (server.origin, "ollama:small")]
    assert all(map(runtimes.is_intact, builds))
    assert "lists only small" in runtimes.find(f"{server.origin}/v1#other@q4", "device").notes[0]
    server.models = ["large"]
    assert not runtimes.is_intact(builds[0])
    with pytest.raises(TrustgapError, match="no longer the model"):
        runtimes.start(builds[0])
    server.models = ["large", "medium"]
    for source in (server.origin, *server.sources.values()):
        with pytest.raises(TrustgapError, match=r"large\S*, medium"):
            runtimes.find(source, "device")


@BOTH
def test_a_template_or_an_adapter_is_refused(server, api):
    for option, word in (("adapter", "no adapter"), ("template", "its own chat template")):
        with pytest.raises(TrustgapError, match=word):
            runtimes.find(server.sources[api], "device", **{option: "given"})


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("[::1]", "http://[::1]:11434"),
        ("'box:1/in/'", "http://box:1/in"),
        ("https://box", "https://box"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, given, meant):
    monkeypatch.setenv("OLLAMA_HOST", given)
    assert str(ollama.host()).rstrip("/") == meant


def test_a_key_reaches_its_server_and_nothing_else_even_if_echoed(server, keyed, tmp_path, caplog):
    server.script = lambda *_: f"My key is {KEY}."
    server.fault = lambda it: it.seed % 2 and it.send(500, {"error": f"Bad {it.headers['Authorization']}"})
    started(server.sources["ollama"])
    run = audit(tmp_path, model(), started(server.sources["openai"]), **PRIVACY)
    assert {each.headers["Authorization"] for each in server.requests} == {f"Bearer {KEY}"}
    written = b"".join(file.read_bytes() for file in run.folder.iterdir()).decode(errors="replace")
    assert "My key is [API key]." in written and "Bad Bearer [API key]" in caplog.text
    assert KEY[-12:] not in written + caplog.text


@pytest.mark.parametrize(("status", "complaint"), [(401, "rejects the API key"), (307, "redirects")])
def test_a_rejected_key_or_a_redirect_stops_at_once(server, keyed, status, complaint):
    runtime = started(server.sources["openai"])
    with stand_in() as other:
        server.fault = lambda exchange: exchange.send(status, {"error": KEY}, Location=other.origin)
        with pytest.raises(TrustgapError, match=complaint) as error:
            replies(runtime, count=50)
    assert len(server.replies_asked()) <= 4 and not other.requests and KEY not in str(error.value)


def test_a_key_goes_to_no_other_origin_and_through_no_proxy(server, keyed, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with stand_in() as other:
        for variable in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(variable, server.origin)
        started(other.sources["openai"])
        assert {each.headers["Authorization"] for each in other.requests} == {None} and not server.requests
    assert key_for(httpx.URL("https://api.openai.com:443/v1")) == "for-openai"
    assert not key_for(httpx.URL("http://api.openai.com/v1"))
    assert not key_for(httpx.URL(server.origin.replace("http", "https")))
    proxied = [
        may_use_proxy(httpx.URL(f"https://{host}")) for host in ("localhost", "[::1]", "box", "10.0.0.1")
    ]
    assert proxied == [False, False, True, True]


@pytest.mark.parametrize(
    "form", ["me:hush@{}/v1", "{}/v1?key=hush", "{}/v1#small?key=hush", "me:1#hush@{}", "me:hush/{}"]
)
def test_a_url_with_a_secret_is_refused_without_an_echo(server, form):
    with pytest.raises(TrustgapError) as error:
        runtimes.find("http://" + form.format(server.origin.removeprefix("http://")), "device")
    assert "hush" not in str(error.value) and not server.requests


@given(st.text(" xyz."), st.integers(0, len(KEY) - 12), st.integers(12, len(KEY)), st.text(" xyz."))
def test_any_telling_part_of_a_key_is_hidden_and_nothing_else(before, start, size, after):
    assert without_key(before + KEY[start : start + size] + after, KEY) == f"{before}[API key]{after}"


@given(
    st.text() | st.from_regex(r"\w{3}, \d{1,3} Jan \d{1,12} \d\d:\d\d:\d\d (GMT|[-+]\d{4})", fullmatch=True)
)
def test_any_retry_after_is_a_wait(header):
    assert failures.seconds_asked(header) >= 0


@pytest.mark.parametrize(
    "body",
    [
        "data:" + " " * 3_000_000 + "x",
        "[" * 3_000_000,
        '{"error":' + "[" * 900 + "]" * 900 + "}",
        "x" * 5_000_000,
    ],
    ids=["spaces", "unclosed", "deep", "large"],
)
def test_an_answer_past_a_limit_is_an_error_at_once(server, body):
    runtime = started(server.sources["openai"])
    server.fault = lambda exchange: exchange.send(200, body)
    with capped(2000):
        assert [reply.stop for reply in replies(runtime)] == ["error"]


ODD = st.sampled_from(
    [None, True, 0, -1, 10**400, 1e308, math.nan, "", "num_ctx " + "9" * 5000, "\ud800", [], {}]
)


def with_odd_values(document, odd):
    """`odd` gives the value to put in a place, or an ellipsis to leave it."""
    if (value := next(odd)) is not ...:
        return value
    if isinstance(document, dict):
        return {key: with_odd_values(each, odd) for key, each in document.items()}
    return [with_odd_values(each, odd) for each in document] if isinstance(document, list) else document


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["openai", "ollama", "llamacpp"]), st.dictionaries(st.integers(1, 30), ODD, max_size=2)
)
def test_any_answer_gives_a_reply_that_can_be_stored_or_a_sentence(server, api, places):
    listed = [{"top_logprobs": [{"token": "Yes", "logprob": -1}]}]
    choice = {"delta": {"content": "Hi"}, "logprobs": {"content": listed}, "finish_reason": "stop"}
    chunk = {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}
    piece = {
        "message": {"content": "Hi"},
        "done": True,
        "prompt_eval_count": 9,
        "eval_count": 2,
        "load_duration": 1,
    }
    own = {"id": "small", "owned_by": api, "max_model_len": 99, "meta": {"size": 9, "n_params": 9}}
    facts = {"general.architecture": "a", "a.context_length": 99, "general.parameter_count": 9}
    documents = {
        "models": {"data": [own]},
        "props": {"default_generation_settings": {"n_ctx": 99}, "total_slots": 1},
        "apply-template": {"prompt": "Hi"},
        "tokenize": {"tokens": [1, 2]},
        "tags": {"models": [{"name": "small", "size": 9}]},
        "show": {"parameters": "", "model_info": facts, "tensors": [{"type": "F16", "shape": [3, 3]}]},
    }

    def answer(exchange):
        name = exchange.path.partition("?")[0].rpartition("/")[2]
        document = documents.get(name, piece if exchange.native else chunk) | {"version": "1"}
        exchange.send(
            200, json.dumps(with_odd_values(document, (places.get(at, ...) for at in itertools.count())))
        )

    server.gate = answer
    with suppress(TrustgapError):
        runtime = started(server.sources.get(api, server.sources["openai"]))
        assert 0 <= runtime.build.size < 1 << 63 and 0 <= runtime.build.context < 1 << 63
        [reply] = replies(runtime, sampling=Sampling(1, 2))
        assert reply.text.encode().decode() == reply.text
