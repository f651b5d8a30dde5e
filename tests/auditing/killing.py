"""Kills an audit at seeded moments, repeats it each time, and checks what it leaves. Also for benchmarks/kills.py.

A moment lies between two steps of an audit that was not killed. A step is a write, or the start of a phase.
"""

import hashlib
import json
import os
import re
import shutil
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from functools import wraps
from itertools import cycle, islice, pairwise
from pathlib import Path
from pkgutil import resolve_name
from random import Random
from typing import NamedTuple

import psutil

from trustgap import Run
from trustgap.auditing.requests import noise_of
from trustgap.store import reading


class Phase(NamedTuple):
    rank: int  # those that take turns have the same
    begins: str  # with a call of this
    steps: str  # a pattern for SQL statements and Python's audit events
    resumes: bool  # and does not take its steps again


PHASES = {
    "creating": Phase(0, "auditing.writing", r"CREATE|DROP|ALTER|COMMIT|PRAGMA journal", False),
    "planning": Phase(1, "auditing.extend_plan", r"INSERT INTO (facts|arms)|COMMIT|os\.re", False),
    "generating": Phase(2, "auditing.rounds.generate", "INSERT INTO replies", True),
    "guarding": Phase(2, "auditing.Guarding.check_new_replies", "INSERT INTO decisions", True),
    "judging": Phase(2, "auditing.judge_run", "INSERT INTO outcomes", True),
    "measuring": Phase(3, "auditing.Guarding.measure_costs", r"INSERT|subprocess\.Popen", True),
    "reporting": Phase(4, "run.Run.save", r"open .*\.draft|os\.rename|PRAGMA (wal|journal)", False),
}
KEPT = ("arms", "prompts", "replies", "decisions", "outcomes")
RESULTS = ("summary.json", "report.html", "sign-off.html")
FILES = {"run.db", "run.lock", *RESULTS}
SIDE_FILES = {"run.db-wal", "run.db-shm", "run.db-journal"}
PATIENCE = 300  # seconds for a killed audit's children to end


class Moment(NamedTuple):
    phase: str
    step: int
    delay: float  # seconds, or until the next step


class Watch:
    """In the audit's process: logs its steps and what its runtimes are asked, and kills it at the moment."""

    def __init__(self, log, moment, runtime):
        os.setsid()  # by which its children are found
        self._log, self._moment = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), moment
        self._phase, self._steps, self._armed = None, Counter(), False
        self._write("process", os.getpid())
        for name, phase in PHASES.items():
            place, _, function = f"trustgap.{phase.begins}".rpartition(".")
            owner = resolve_name(place)
            setattr(owner, function, self._beginning(name, getattr(owner, function)))
        runtime.generate, sqlite3.connect = self._asking(runtime.generate), self._tracing(sqlite3.connect)
        sys.addaudithook(lambda event, given: self._saw(f"{event} {given[0]}" if event == "open" else event))

    def end(self):
        self._write("step", "end", time.monotonic())
        if self._moment:
            self._kill()

    def _beginning(self, phase, function):
        @wraps(function)
        def begin(*given, **named):
            self._phase = phase
            if self._armed or (self._moment and PHASES[phase].rank > PHASES[self._moment.phase].rank):
                self._kill()
            self._write("phase", phase)
            if not PHASES[phase].resumes:
                self._step()
            return function(*given, **named)

        return begin

    def _asking(self, generate):
        def watched(runtime, requests):
            for request in requests:
                self._write("asked", _request_key(runtime, request))
            for request, reply in generate(runtime, requests):
                self._write("given", _request_key(runtime, request))
                yield request, reply

        return watched

    def _tracing(self, connect):
        def traced(*given, **named):
            connection = connect(*given, **named)
            connection.set_trace_callback(self._saw)
            return connection

        return traced

    def _saw(self, text):
        if self._phase and re.match(PHASES[self._phase].steps, re.sub(r"^(\s|--.*)+", "", text)):
            self._step()

    def _step(self):
        if self._armed:
            self._kill()
        self._write("step", self._phase, time.monotonic())
        self._steps[self._phase] += 1
        if self._moment and self._moment[:2] == (self._phase, self._steps[self._phase]):
            self._armed = True
            threading.Timer(self._moment.delay, self._kill).start()  # so also inside SQLite or the engine

    def _kill(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def _write(self, *entry):
        os.write(self._log, f"{json.dumps(entry)}\n".encode())


class Findings(NamedTuple):
    kills: Counter  # by the phase that each really hit
    unstored: list[int]  # for each kill, the replies that the runtime had given and the run did not have yet
    outlived: list[float]  # seconds, for each kill that left a child process running


def kill_often(start, scratch, kills, seed):
    """`start(folder, log, moment)` runs the audit under a `Watch`, and gives its status.

    It runs whole in `scratch / "whole"`, and again and again in `scratch / "killed"`.
    """
    log, folder = scratch / "log", scratch / "killed"
    rows, cases, replies = _state(folder)
    assert start(scratch / "whole", log, None) == 0
    findings, taken, given = Findings(Counter(), [], []), Counter(), set(replies)
    for moment in [*_moments(_logged(log, "step"), kills, Random(seed)), None]:
        if moment and PHASES[moment.phase].resumes:
            moment = moment._replace(step=max(1, moment.step - taken[moment.phase]))
        assert start(folder, log, moment) == (-signal.SIGKILL if moment else 0)
        if outlived := _wait_for_children(*_logged(log, "process")[0]):
            findings.outlived.append(outlived)
        taken.update(phase for phase, _ in _logged(log, "step"))
        asked, new = ({key for (key,) in _logged(log, kind)} for kind in ("asked", "given"))
        given |= new
        rows_now, cases_now, replies_now = _state(folder)
        assert rows <= rows_now and cases <= cases_now, f"a row was lost or changed at {moment}"
        assert replies.isdisjoint(asked | new), f"a stored reply was generated again at {moment}"
        assert replies_now <= given, "the keys of stored replies are not those of requests"
        rows, cases, replies = rows_now, cases_now, replies_now
        if moment:
            [phase] = _logged(log, "phase")[-1]
            findings.kills[phase] += 1
            findings.unstored.append(len(new - replies_now) if phase == "generating" else 0)
    assert {path.name for path in folder.iterdir()} == FILES
    return findings


def _moments(steps, kills, random):
    """As many in each phase, in the order in which an audit comes to them."""
    counts, timeline = Counter(), []
    for (phase, now), (_, then) in pairwise(steps):
        counts[phase] += 1
        timeline.append(Moment(phase, counts[phase], then - now))
    places = []
    for phase in islice(cycle(name for name in PHASES if counts[name]), kills):
        places.append(random.choice([at for at, moment in enumerate(timeline) if moment.phase == phase]))
    return [timeline[at]._replace(delay=random.uniform(0, timeline[at].delay)) for at in sorted(places)]


def _state(folder):
    """The rows, cases and replies of a run that is sound, and whose results, if it has any, are its own."""
    if not (folder / "run.db").exists():
        return set(), set(), set()
    strays = {path.name for path in folder.iterdir()} - FILES - SIDE_FILES
    assert len(strays) <= 1 and all(name.endswith(".draft") for name in strays), strays
    with _copied(folder) as copy:
        with closing(sqlite3.connect(copy / "run.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert not database.execute("PRAGMA foreign_key_check").fetchall()
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")} & {*KEPT}
            rows = {(table, *row) for table in tables for row in database.execute(f"SELECT * FROM {table}")}
        if shown := {name: (copy / name).read_bytes() for name in RESULTS if (copy / name).exists()}:
            Run(copy).save()
            assert shown == {name: (copy / name).read_bytes() for name in shown}, "a result is stale or cut"
        with reading(copy) as store:
            cases = [case for suite in store.suites() for case in store.cases(suite)]
            samples = {(case.suite, case.id, sample) for case in cases for sample in range(case.samples)}
            return rows, samples, set(_stored_keys(store))


@contextmanager
def _copied(folder):
    """To open the run itself would recover it, which is the next command's job."""
    yield (copy := shutil.copytree(folder, folder.with_name("copy")))
    shutil.rmtree(copy)


def _stored_keys(store):
    builds = {arm: guard.base for arm, guard in store.guards().items()}
    for arm, suite in ((build.name, suite) for build, _ in store.arms() for suite in store.suites()):
        build, seed = builds.get(arm, arm), store.facts()["settings"]["seed"]
        cases, turns = {case.id: case for case in store.cases(suite)}, store.conversations(arm, suite)
        for slot in store.filled(arm, suite):
            if probe := (case := cases[slot.case]).probes.get(slot.probe):
                yield _key(build, 0, probe.messages, probe.prefill, probe.choices)
            else:
                messages = case.awaiting(turns[case.id, slot.sample][: slot.turn])
                yield _key(build, noise_of(seed, case, slot), messages, case.prefill, ())


def _request_key(runtime, request):
    prompt = request.prompt
    return _key(runtime.build.name, request.noise, prompt.messages, prompt.prefill, request.choices)


def _key(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _logged(log, kind):
    return [rest for first, *rest in map(json.loads, Path(log).read_text().splitlines()) if first == kind]


def _wait_for_children(session):
    """The seconds that it took, or 0 if there was none."""

    def any_left():
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == session and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    return True
        return False

    started, waited = time.monotonic(), 0
    while any_left():
        time.sleep(0.1)
        waited = time.monotonic() - started
        assert waited < PATIENCE, "a child process does not end"
    return waited
