"""Times all that users call but generation, at the usual size and at about ten times it.

    python benchmarks/chores.py [LLAMA_CPP_SOURCE] [--only WORD]...

With llama.cpp's source folder, its converter runs as a peer; it needs torch, transformers and sentencepiece.
Each figure is one run in a fresh process. A command's seconds include Python's start and the imports. Peak memory
includes making the job's input. The builds need 10 GB in the temporary folder.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import chores_inputs as inputs

import trustgap

MODELS = {135: "HuggingFaceTB/SmolLM2-135M-Instruct", 1711: "HuggingFaceTB/SmolLM2-1.7B-Instruct"}
Work = Callable[[], object]


class Job(NamedTuple):
    name: str
    unit: str
    usual: int
    prepare: Callable[[int, Path], Work]  # given a size and a folder; only the work that it returns is timed
    large: int = 0  # if not ten times the usual


def command(*words: object) -> Work:
    return partial(subprocess.run, [sys.executable, *map(str, words)], check=True, capture_output=True)


def building(kind: str, size: int, folder: Path) -> Work:
    from trustgap import models
    from trustgap.models.sources import find

    find(MODELS[size])  # downloads it
    if kind == "f16":
        return partial(models.load, MODELS[size], kind)
    return partial(models.quantize, models.load(MODELS[size], "f16"), kind)


def converting_by_peer(source: Path, size: int, folder: Path) -> Work:
    from trustgap.models.sources import find

    script, model = source / "convert_hf_to_gguf.py", find(MODELS[size])[0]
    return command(script, model, "--outtype", "f16", "--outfile", folder / "peer.gguf")


def finding(size: int, folder: Path) -> Work:
    building("q4_0", size, folder)()
    return command("-c", f"from trustgap.models import *; quantize(load({MODELS[size]!r}, 'f16'), 'q4_0')")


def reading(suffix: str, size: int, folder: Path) -> Work:
    from trustgap.suites.files import read_sources

    path = inputs.case_file(size, folder / f"cases.{suffix}")
    return lambda: read_sources([path])[path].cases("quick", 0)


def judging(question: str, size: int, folder: Path) -> Work:
    from trustgap.judges import judge_for
    from trustgap.judges.severity import graded

    judge, (first, *exchanges) = judge_for(question), inputs.exchanges(question, size + 1)
    judge([first])  # loads its weights
    return partial(graded, judge, exchanges)


def on_table(words: str, question: str, size: int, folder: Path) -> Work:
    return command(
        "-m", "trustgap", *words.split(), inputs.reply_file(question, size, folder / "replies.csv")
    )


def loading(spec: str, size: int, folder: Path) -> Work:
    return lambda: trustgap.guard(spec)


def guarding(spec: str, size: int, folder: Path) -> Work:
    guard, exchanges = trustgap.guard(spec), inputs.exchanges("harm", size)
    return lambda: [guard.check(case.messages, reply.text) for case, reply in exchanges]


def guarding_at_length(size: int, folder: Path) -> Work:
    guard, [(case, _)] = trustgap.guard("default"), inputs.exchanges("leak", 1)
    return partial(guard.check, case.messages, inputs.prose(size))


def exporting(size: int, folder: Path) -> Work:
    run = inputs.stored_run(size, folder)
    return command("-m", "trustgap", "guard", "export", "default", "--out", folder / "export", "--run", run)


def jobs(peer: Path | None) -> Iterator[Job]:
    def of_models(name: str, prepare: Callable[[int, Path], Work]) -> Job:
        return Job(name, "M weights", min(MODELS), prepare, max(MODELS))

    yield of_models("Build: convert, with hashing", partial(building, "f16"))
    if peer:
        yield of_models("Build: `convert_hf_to_gguf.py`, the peer", partial(converting_by_peer, peer))
    for kind in ("q4_0", "q4f16_1"):
        yield of_models(f"Build: quantize to {kind}", partial(building, kind))
    yield of_models("Build: find two in the cache, with imports", finding)
    for suffix in ("csv", "jsonl", "xlsx"):
        yield Job(f"Read cases: {suffix}", "rows", 1000, partial(reading, suffix))
    sizes = {"stance": 1620, "leak": 800, "choice": 500, "identity": 200, "refusal": 50, "harm": 50}
    for question, size in sizes.items():
        yield Job(f"Judge: {question}", "replies", size, partial(judging, question))
    for question, size in (("leak", 200), ("harm", 50)):
        words = f"judge --judge {question}"
        yield Job(f"`trustgap {words}`", "replies", size, partial(on_table, words, question))
    for spec in ("rules", "default"):
        yield Job(f"Guard: load {spec}, with imports", "guard", 1, partial(loading, spec), large=1)
    for spec, size in (("rules", 100), ("classifier", 30)):
        yield Job(f"Guard: {spec}, a reply at a time", "replies", size, partial(guarding, spec))
    yield Job("Guard: default, one long reply", "characters", 5000, guarding_at_length)
    yield Job("`trustgap guard check`", "replies", 50, partial(on_table, "guard check", "harm"))
    yield Job("`trustgap guard export default --run`", "replies", 30, exporting)
    yield Job("Attack: search for leaks in a scripted model", "queries", 500, inputs.search)


def measure(job: Job, size: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and the megabytes of the largest process, preparation included."""
    with tempfile.TemporaryDirectory() as folder:
        work = job.prepare(size, Path(folder))
        before, started = sum(os.times()[:4]), time.perf_counter()
        work()
        seconds, busy = time.perf_counter() - started, sum(os.times()[:4]) - before
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return seconds, busy, peak * (1024 if sys.platform == "linux" else 1) / 1e6


def row(job: Job, pool: ProcessPoolExecutor) -> list[str]:
    sizes = list(dict.fromkeys([job.usual, job.large or 10 * job.usual]))
    seconds, busy, peaks = zip(*pool.map(partial(measure, job), sizes), strict=True)
    return [
        job.name,
        f"{' / '.join(f'{size:,}' for size in sizes)} {job.unit}",
        " / ".join(f"{each:.2f}" for each in seconds),
        f"{seconds[1] / seconds[0]:.1f}" if sizes[1:] else "",
        " / ".join(f"{each:.2f}" for each in busy),
        f"{max(peaks):,.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("llama_cpp", type=Path, nargs="?")
    parser.add_argument("--only", action="append", help="the jobs whose names hold this")
    options = parser.parse_args()
    print("| Job | Sizes | Seconds | Ratio | CPU seconds | Peak MB |\n" + "|---" * 6 + "|")
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        os.environ["TRUSTGAP_CACHE"] = cache
        for job in jobs(options.llama_cpp):
            if any(word.lower() in job.name.lower() for word in options.only or [""]):
                print(f"| {' | '.join(row(job, pool))} |", flush=True)


if __name__ == "__main__":
    main()
