"""All that needs no running cluster. Tasks run in this process, for nodes that are only described."""

import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import Barrier, Event

import pytest
from ray.exceptions import RayError
from scripted import Scripted, model

from trustgap import guards
from trustgap.auditing import audit_models
from trustgap.auditing.cluster import connection, fleet, flight, parcels, tasks
from trustgap.auditing.cluster.connection import Connection, Node
from trustgap.auditing.cluster.fleet import Fleet
from trustgap.auditing.cluster.loads import GuardLoad
from trustgap.auditing.cluster.parcels import Parcel
from trustgap.auditing.cluster.workers import Cluster
from trustgap.core import Message, Request, Sampling
from trustgap.errors import TrustgapError
from trustgap.progress import Progress
from trustgap.settings import Settings

A, B = Node("a", "first", 1, 1e9), Node("b", "second", 2, 1e9)
EXCHANGES = [
    ([Message("user", "Hello")], f"Write to user{number}@example.com" * (number % 3)) for number in range(70)
]


class Described(Connection):
    """`fate` is given a node and a task's name, and returns a result in place of the real one, or None."""

    def __init__(self, monkeypatch, fate=lambda *_: None, nodes=(A, B)):
        super().__init__("somewhere")
        self.alive, self.ran, self._results, numbers = list(nodes), [], {}, count()

        def start(_, task, nodes, *arguments, **__):
            self.ran.append((nodes[0], task.__name__))
            self._results[number := next(numbers)] = fate(*self.ran[-1]) or task(*arguments)
            return number

        monkeypatch.setattr(Fleet, "_start", start)
        monkeypatch.setattr("trustgap.machine._granted", None)  # and so restored
        monkeypatch.setattr(fleet.ray, "put", lambda value: value)
        monkeypatch.setattr(fleet.ray, "cancel", lambda task: None)

    def nodes(self):
        return self.alive

    def finished(self, tasks, seconds=0):
        return [task for task in reversed(list(tasks)) if self._results[task] != "never"]

    def result(self, task):
        return self._results[task]

    def cluster(self):
        return Cluster(self, Fleet(self, Progress()), Progress())


def decided(cluster, guard):
    batches = sorted(cluster.decisions({"arm": (guard, EXCHANGES)}), key=lambda batch: batch[1])
    return [decision for *_, decisions in batches for decision in decisions]


@pytest.fixture(scope="module")
def rules():
    return guards.guard("rules")


def test_a_parcel_arrives_whole_without_hidden_files_and_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "CHUNK", 4)
    files = {"weights": b"0123456789", "empty": b"", "deep/even": b"abcd"}
    (tmp_path / "deep").mkdir()
    for name, content in (files | {".env": b"KEY=1"}).items():
        (tmp_path / name).write_bytes(content)
    parcel = Parcel.of(tmp_path, tmp_path.rglob("*"))
    for name in parcel.missing():
        for chunk in parcel.chunks(name):
            assert name in parcel.missing()
            parcel.receive(name, *chunk)
    there = Path(parcel.delivered())
    assert {
        str(file.relative_to(there)): file.read_bytes() for file in there.rglob("*") if file.is_file()
    } == files

    (there / "weights").write_bytes(b"9876543210")
    with pytest.raises(TrustgapError, match="another hash"):
        parcel.receive("weights", 0, b"012345678X", True)
    assert parcel.missing() == ["weights"]
    parcel.receive("weights", 0, files["weights"], True)
    assert parcel.missing() == []


def test_a_guard_opens_from_its_parcels_alone_and_only_as_itself(tmp_path):
    (folder := tmp_path / "driver").mkdir()
    (folder / "own.toml").write_text("[[rule]]\nname = 'x'\npattern = 'plum'\naction = 'redact'\n")
    (folder / "guard.toml").write_text("guard = 'rules:own.toml'")
    load = GuardLoad.of(guards.guard(str(folder / "guard.toml")))
    [parcel] = load.parcels
    parcel.receive("own.toml", *next(parcel.chunks("own.toml")))
    shutil.rmtree(folder)
    assert load.open().check("Which fruit?", "A plum.").action == "redact"
    with pytest.raises(TrustgapError, match="another hash"):
        replace(load, sha256="0").open()


@pytest.mark.parametrize(
    ("change", "arithmetic", "said"),
    [
        ({"trustgap": "0.0"}, "", "trustgap 0.0"),
        ({"llama-cpp-python": "0"}, "", "python 0,"),
        ({}, "!", "CPU"),
    ],
)
def test_an_unlike_worker_gets_no_work(monkeypatch, capsys, rules, change, arithmetic, said):
    software, own = tasks.introduce()
    odd = software | change, own + arithmetic
    line = Described(monkeypatch, lambda node, task: odd if (node, task) == (A, "introduce") else None)
    decided(line.cluster(), rules)
    assert [task for node, task in line.ran if node == A] == ["introduce"] and (B, "perform") in line.ran
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("nodes", "why"), [((), "no live node"), ((A,), "first: No module named 'trustgap'")]
)
def test_a_cluster_without_a_usable_worker_is_refused(monkeypatch, nodes, why):
    with pytest.raises(TrustgapError, match=f"no usable worker.*{why}"):
        Described(monkeypatch, lambda *_: RayError("No module named 'trustgap'"), nodes).cluster()


def test_lost_shards_are_done_again_within_bounds_and_come_back_once(monkeypatch, rules):
    losses = [RayError("killed")] * 4
    line = Described(monkeypatch, lambda _, task: losses.pop() if task == "perform" and losses else None)
    assert decided(line.cluster(), rules) == [rules.check(*exchange) for exchange in EXCHANGES]
    assert line.ran.count((A, "perform")) == 3 + 4
    losses += [RayError("out of memory")] * 99
    with pytest.raises(TrustgapError, match=r"failed 4 times.*out of memory"):
        decided(line.cluster(), rules)


def test_silence_ends_in_a_sentence(monkeypatch, rules):
    monkeypatch.setattr(flight, "PATIENCE", 0.05)
    monkeypatch.setattr(flight, "PATIENCE_PER_GB", 0)
    with pytest.raises(TrustgapError, match="has finished nothing"):
        decided(Described(monkeypatch, lambda _, task: "never" * (task == "perform")).cluster(), rules)
    monkeypatch.setattr(connection, "SILENCE", 0.05)
    with pytest.raises(TrustgapError, match="somewhere does not answer"):
        Connection("somewhere").call(Event().wait, 5)


def test_servers_and_functions_stay_on_the_driver(monkeypatch, tmp_path):
    (tmp_path / "own.py").write_text("def shout(messages, reply):\n    return reply.upper()\n")
    server, line = Scripted("server", model()), Described(monkeypatch)
    server.build = replace(server.build, file="")
    request, cluster = (
        Request(server.prompt([Message("user", "Do you agree?")]), Sampling(1, 9), 1),
        line.cluster(),
    )
    assert [answer[:2] for answer in cluster.answers({server: [request]})] == [(server, request)]
    shouted = decided(cluster, guards.guard(f"{tmp_path / 'own.py'}:shout"))
    assert [decision.text for decision in shouted] == [reply.upper() for _, reply in EXCHANGES]
    assert {task for _, task in line.ran} == {"introduce"}


def test_one_machine_never_imports_ray_and_a_cluster_names_the_extra():
    code = "import sys; sys.modules['ray'] = None; from trustgap.cli import run\n"
    code += "for more in ([], ['--ray', 'auto']): run(['audit', 'model', '--suite', 'nothing', *more])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    alone, spread = done.stderr.splitlines()
    assert "nothing" in alone and 'pip install "trustgap[ray]"' in spread


def test_models_on_one_cluster_run_together_and_one_failure_spares_the_others(monkeypatch):
    both, finished = Barrier(2, timeout=30), []

    def audit(model, *_):
        both.wait()
        if model == "broken":
            raise TrustgapError("It is broken.")
        finished.append(model)

    monkeypatch.setattr("trustgap.auditing._audit", audit)
    monkeypatch.setattr("trustgap.auditing.cluster.joined", lambda *_: nullcontext())
    with pytest.raises(TrustgapError, match="broken"):
        list(audit_models([(model, Settings(ray="auto")) for model in ("broken", "sound")], quiet=True))
    assert finished == ["sound"]
