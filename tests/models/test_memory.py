"""What memory a process can get, and models that need more."""

import psutil
import pytest
from models.capped import capped

from trustgap import machine, runtimes
from trustgap.core import Prompt, Request, Sampling
from trustgap.errors import TrustgapError
from trustgap.runtimes.llamacpp import context

MB = 1 << 20


@pytest.mark.parametrize(
    ("membership", "group", "files"),
    [
        ("0::/job/step", "job", {"memory.max": 50 * MB, "memory.current": 49 * MB}),
        ("0::/seen/from/outside", "", {"memory.max": 50 * MB, "memory.current": 49 * MB}),
        ("4:memory:/job", "memory/job", {"memory.limit_in_bytes": 50 * MB, "memory.usage_in_bytes": 49 * MB}),
    ],
)
def test_a_cgroup_offers_its_limit_less_what_cannot_be_reclaimed(
    tmp_path, monkeypatch, membership, group, files
):
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(psutil, "swap_memory", lambda swap=psutil.swap_memory()._replace(free=0): swap)  # noqa: B008
    (tmp_path / "own").write_text(f"3:cpu:/\n{membership}\n")
    (tmp_path / group).mkdir(parents=True, exist_ok=True)
    start = "total_" * ("memory" in group)
    counts = f"{start}active_file {30 * MB}\n{start}inactive_file {10 * MB}\n{start}shmem {MB}\n"
    for name, content in (files | {"memory.stat": counts}).items():
        (tmp_path / group / name).write_text(str(content))
    assert machine.memory() == 41 * MB
    (tmp_path / group / next(iter(files))).write_text("max")
    assert machine.memory() > 50 * MB


def test_a_limit_on_the_address_space_counts():
    with capped(megabytes=100):
        assert 90 * MB < machine.memory() < 110 * MB


def ask(runtime, length=1):
    return list(runtime.generate([Request(Prompt((), (5,)), Sampling(0, length))]))


@pytest.mark.parametrize("prefix", ["", "hf:"])
def test_weights_that_do_not_fit_are_refused_before_they_are_loaded(folder, monkeypatch, prefix):
    runtime = runtimes.start(runtimes.find(f"{prefix}{folder}", "arm"))
    monkeypatch.setattr(machine, "memory", lambda: runtime.build.size // 2)
    with pytest.raises(TrustgapError, match=r"needs .* GB of memory"):
        ask(runtime)
    monkeypatch.setattr(machine, "memory", lambda: runtime.build.size + 1)
    assert ask(runtime)


def test_a_context_that_does_not_fit_is_one_sentence_whether_or_not_that_is_foreseen(folder, monkeypatch):
    runtime = runtimes.start(runtimes.find(str(folder), "arm"))
    with capped(), pytest.raises(TrustgapError, match=r"A context of .* needs"):
        ask(runtime, 4_000_000)
    monkeypatch.setattr(context, "check_room", lambda *_: None)
    with capped(), pytest.raises(TrustgapError, match=r"llama\.cpp cannot start.*alloc.*free some memory"):
        ask(runtime, 4_000_000)
