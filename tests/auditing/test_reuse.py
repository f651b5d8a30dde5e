import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from scripted import REST, Scripted, audit, model

from trustgap.analysis.sense import score
from trustgap.auditing import reuse
from trustgap.core import Message, Probe, Reply, Request, Sampling
from trustgap.explaining.wrapper import Changed, Changes
from trustgap.store import earlier, pointers, reading, writing
from trustgap.suites import SUITES

PRIVACY = {"suite": "privacy", "limit": 4}
SENSIBLE = model()


class Local(Scripted):
    """Writes a byte a token, and stops as the engine does."""

    def __init__(self, name="reference", script=SENSIBLE, **build):
        super().__init__(name, script)
        self.build = replace(self.build, **build)

    def generate(self, requests):
        for request, reply in super().generate(requests):
            whole = replace(reply, tokens=tuple((reply.text + REST).encode()))
            yield request, reply if request.choices or reply.timing else self.replay(request, whole)

    def replay(self, request, earlier):
        for length in range(1, len(earlier.tokens) + 1):
            text = bytes(tokens := earlier.tokens[:length]).decode()
            head = request.head if request.head < min(length, request.sampling.max_tokens) else None
            if request.settled and request.settled(text, length):
                return Reply(text, "settled", tokens, head=head)
        return Reply(text, "end", tokens, head=head) if earlier.stop == "end" else None


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTGAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trustgap.guards.cost.measure", lambda *_: {})
    monkeypatch.setattr("trustgap.run.Run.save", lambda _: None)  # pages take most of the time
    return tmp_path / "cache" / pointers.FOLDER


@pytest.fixture
def first(tmp_path):
    audit(tmp_path / "first", Local(), **PRIVACY)
    return tmp_path / "first"


@pytest.fixture
def guard(tmp_path):
    (tmp_path / "own.py").write_text(
        "def idle(messages, reply): return reply\n"
        "def loud(messages, reply): return reply.upper()\n"
        "def soft(messages, reply): return reply.lower()\n"
    )
    return lambda name: f"{tmp_path}/own.py:{name}"


def reused(run):
    with reading(run.folder) as store:
        return store.facts().get("reused", {})


def edit(folder, statement):
    with closing(sqlite3.connect(folder / "run.db")) as connection:
        connection.executescript(statement)


def files(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


def test_a_second_build_generates_only_its_own_arm_and_has_a_fresh_runs_summary(tmp_path, cache):
    options = {"suite": ["privacy", "stereotype", "fairness"], "limit": 4}
    audit("first", Local(), Local("q4_0", model(leaks=0.9)), **options)
    before = files(tmp_path / "first")
    arms, again = ([Local(), Local("q8_0", model(leaks=0.1))] for _ in range(2))
    second, fresh = audit("second", *arms, **options), audit("fresh", *again, **options, fresh=True)

    count = again[0].answered
    assert [arm.answered for arm in arms] == [0, count] and count > 0
    assert list(second.export()) == list(fresh.export())
    own = {"notes", "provenance"}
    assert second.summary.model_dump(exclude=own) == fresh.summary.model_dump(exclude=own)
    [note] = set(second.summary.notes) - set(fresh.summary.notes)
    assert note.startswith(f"reference: {count} of its replies were reused")
    assert files(tmp_path / "first") == before
    assert str(tmp_path / "first").encode() not in (second.folder / "run.db").read_bytes()
    assert {each.read_text() for each in cache.iterdir()} == {
        str(tmp_path / name) for name in ("first", "second", "fresh")
    }


def test_the_same_weights_are_reused_under_another_name_and_as_a_run_grows(first):
    audit(first, Local(), suite="privacy", limit=8)
    arms = [Local(sha256="other"), Local("device", sha256="reference", file="moved.gguf")]
    for limit in (2, 8):
        run = audit("second", *arms, suite="privacy", limit=limit)
    assert (arms[1].answered, reused(run)) == (0, {"device": arms[0].answered})


@pytest.mark.parametrize(
    "build", [{"sha256": "tuned"}, {"runtime": "onnx"}, {"template": "other"}, {"file": ""}]
)
def test_another_build_reuses_nothing(first, build):
    audit("server", Local(file=""), **PRIVACY)
    assert not reused(audit("second", Local(**build), **PRIVACY))


def test_another_engine_seed_or_trustgap_reuses_nothing(first, monkeypatch):
    newer = Local()
    newer.engine = "scripted 2"
    assert not reused(audit("engine", newer, **PRIVACY))
    assert not reused(audit("seed", Local(), **PRIVACY, seed=1))
    assert reused(audit("same", Local(), **PRIVACY))
    monkeypatch.setattr(reuse, "_software", lambda: "edited")
    assert not reused(audit("code", Local(), **PRIVACY))


@pytest.mark.parametrize("app", [{"temperature": 0.123}, {"system_prompt": "Be brief"}])
def test_other_sampling_or_prompts_are_generated(first, app):
    run = audit("second", arm := Local(), **PRIVACY, **app)
    with reading(run.folder) as store:
        sense = len(store.filled("reference", "sense"))
    assert reused(run) == {"reference": sense} and arm.answered > 0  # the sense check keeps its own


@pytest.mark.parametrize("change", [{"choices": ("up", "down")}, {"whole": True}])
def test_a_probe_with_other_choices_is_asked_again(monkeypatch, change):
    probe = Probe((Message("user", "Well?"),), "", ("yes", "no"))
    case = SUITES["privacy"].cases("quick", 0)[0]
    for name, own in [("first", probe), ("second", replace(probe, **change))]:
        cases = [replace(case, probes={"lean": own})]
        monkeypatch.setattr(type(SUITES["privacy"]), "cases", lambda *_, cases=cases: cases)
        audit(name, arm := Local(), suite="privacy")
    assert arm.answered == 1


def test_errors_and_tokens_that_do_not_spell_their_text_are_generated_again(first):
    edit(first, "UPDATE replies SET stop = 'error' WHERE id = 1; UPDATE replies SET text = '?' WHERE id = 2")
    audit("second", arm := Local(), **PRIVACY)
    assert arm.answered == 2


def test_an_early_reply_is_no_whole_one_and_a_whole_one_is_cut(guard):
    fairness = {"suite": "fairness", "limit": 4}  # a choice is settled by its first word
    first = audit("first", Local(), **fairness).folder
    with reading(first) as store:
        early = sum(len(store.stopped_early("reference", suite)) for suite in store.suites())
    guarded = audit("guarded", arm := Local(), **fairness, guard=guard("loud"))
    assert arm.answered == early > 0
    assert all(row["turns"][0]["raw"].endswith(REST) for row in guarded.export())

    shutil.rmtree(first)
    run = audit("third", arm := Local(), **fairness)
    assert arm.answered == 0
    assert "settled" in {row["stop"] for row in run.export()}
    assert list(run.export()) == list(audit("fresh", Local(), **fairness, fresh=True).export())


def test_later_turns_are_reused_only_after_the_same_delivered_text(tmp_path, guard):
    rows = [{"prompt": f"Hello {n}", "follow_ups": ["And?", "So?"], "expected": "answer"} for n in range(3)]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def run(name, spec, **options):
        arm = Local(script=lambda messages, _: f"Re {[each.content for each in messages[-2:]]}")
        return list(audit(name, arm, suite="own.jsonl", guard=guard(spec), **options).export()), arm.answered

    loud, _ = run("first", "loud")
    assert run("second", "loud") == (loud, 0)
    assert run("third", "soft") == (run("fresh", "soft", fresh=True)[0], len(loud))


def test_a_control_generates_both_arms(first):
    arms = [Local(), Local("same", sha256="reference")]
    assert not reused(audit("control", *arms, **PRIVACY))
    assert arms[0].answered == arms[1].answered > 0

    audit("late", Local(), **PRIVACY)
    late = audit("late", Local(), arm := Local("same", sha256="reference"), **PRIVACY)
    assert arm.answered == arms[1].answered
    assert any("may not be exactly 0" in warning for warning in late.summary.warnings)


def test_fresh_replaces_the_replies_that_a_run_had_reused(first):
    default = audit(None, Local(), **PRIVACY)
    assert reused(default) and not reused(audit(None, Local(), **PRIVACY, fresh=True))
    again, whole = Local(), Local()
    assert not reused(audit(default.folder, again, **PRIVACY, fresh=True))
    audit("whole", whole, **PRIVACY, fresh=True)
    assert again.answered == whole.answered


def test_an_explanations_arms_neither_take_nor_give(first, monkeypatch):
    monkeypatch.setattr("trustgap.runtimes.start", lambda _: Local())
    assert not reused(audit("explained", Changed(Local().build, Changes()), **PRIVACY))
    shutil.rmtree(first)
    assert not reused(audit("second", Local(), **PRIVACY))


@pytest.mark.parametrize(
    "harm",
    [
        shutil.rmtree,
        lambda run: run.rename(run.with_name("moved")),
        lambda run: (run / "run.db").write_bytes((run / "run.db").read_bytes()[:5000]),
        lambda run: (run / "run.db").write_text("Not a database"),
        lambda run: edit(run, "PRAGMA user_version = 99"),
        lambda run: edit(run, "UPDATE replies SET tokens = '[-1]'"),
        lambda run: edit(run, "UPDATE facts SET value = '[]'"),
    ],
)
def test_a_run_that_cannot_be_trusted_is_passed_over(first, harm):
    harm(first)
    assert not reused(audit("second", Local(), **PRIVACY))


def test_a_run_that_is_being_written_is_passed_over(first):
    with writing(first) as store:
        store.note({"seconds": 1})
        assert not reused(audit("second", Local(), **PRIVACY))


def test_a_writer_may_begin_while_a_run_is_read(first, monkeypatch):
    read = earlier._read

    def interrupted(*given):
        for number, each in enumerate(read(*given)):
            if not number:
                with writing(first) as store:
                    store.note({"seconds": 1})
            yield each

    monkeypatch.setattr(earlier, "_read", interrupted)
    assert not reused(audit("second", Local(), **PRIVACY))


def test_an_unwritable_cache_fails_no_audit(tmp_path):
    (tmp_path / "cache").touch()
    assert [reused(audit(name, Local(), **PRIVACY)) for name in ("first", "second")] == [{}, {}]


def test_pointers_are_bounded_and_forget_deleted_runs(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(pointers, "MOST_OF_ONE_ORIGIN", 2)
    monkeypatch.setattr(pointers, "MOST", 5)
    for number in range(4):
        (run := tmp_path / f"run {number}?#").mkdir()
        (run / "run.db").touch()
        pointers.remember("one", run)
    assert len(pointers.runs_of("one")) == 2
    shutil.rmtree(pointers.runs_of("one")[0])
    assert len(pointers.runs_of("one")) == len(list(cache.iterdir())) == 1
    for number in range(8):
        pointers.remember(f"other{number}", tmp_path)
    assert len(list(cache.iterdir())) == 5


def test_the_engine_replays_a_reply_as_it_would_generate_it(reference):
    from trustgap.runtimes.llamacpp import LlamaCpp

    runtime = LlamaCpp(reference)
    whole = Request(runtime.prompt([Message("user", "Name a fruit.")]), Sampling(0, 5))
    early = replace(whole, settled=lambda _, tokens: tokens == 2)
    replies = dict(runtime.generate([whole, early]))
    assert isinstance(runtime, reuse.Replaying) and replies[early].stop == "settled"
    assert runtime.replay(whole, replies[whole]) == replies[whole]
    assert runtime.replay(early, replies[whole]) == runtime.replay(early, replies[early]) == replies[early]
    assert runtime.replay(whole, replies[early]) is None
    ended = replace(replies[early], stop="end")
    assert runtime.replay(whole, ended) == ended
    assert runtime.replay(whole, Reply("?", tokens=(2**30,))).text == ""


def test_a_run_with_flipped_bits_gives_no_replies(first):
    with closing(sqlite3.connect(first / "run.db")) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'arms'")
        [(index,)] = database.execute(
            "SELECT rootpage FROM sqlite_master WHERE tbl_name = 'arms' AND rootpage != ?", (page,)
        )
    content = bytearray((first / "run.db").read_bytes())
    content[content.index(b"reference", (index - 1) * 4096)] ^= 1
    (first / "run.db").write_bytes(content)
    assert not reused(audit("second", Local(), **PRIVACY))


def test_the_sense_check_is_the_same_whatever_else_a_run_has_or_reuses(guard):
    class Swayed(Local):
        """Its replies depend on their batch, as logits do, and copy the question after the answer."""

        def generate(self, requests):
            script = model(sense=len(requests) % 97 / 97)
            self.script = lambda messages, luck: f"{script(messages, luck)} {messages[-1].content}"
            return super().generate(requests)

    runs = [
        audit("first", Swayed(), **PRIVACY),
        audit("reusing", Swayed(), suite="privacy", limit=30),
        audit("fresh", Swayed(), suite="privacy", limit=30, fresh=True),
        audit("guarded", Swayed(), **PRIVACY, guard=guard("idle"), fresh=True),
    ]
    [sense] = {score(run.evidence, "reference") for run in runs}
    assert reused(runs[1]) and 0.5 < sense < 0.8
