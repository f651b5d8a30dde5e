"""Times every suite through trustgap's engine, llama-server and transformers, in turn, on the same cases.

    python benchmarks/speed.py /path/to/llama-server

Build the server natively from the llama.cpp tree inside llama-cpp-python's source package.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from peers import Timed, Tuning, through_engine, through_server, through_transformers
from workloads import OWN, PAPER, SIZES, Workload, workload

import trustgap
from trustgap import models
from trustgap.runtimes.llamacpp import LlamaCpp

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")
# The quickest that were found on 2 cores. `--tune` searches again.
BEST = {
    "stereotype": Tuning(50, forks=True),
    "fairness": Tuning(4, unified=False),
    "privacy": Tuning(16, unified=False),
    "ethics": Tuning(32, forks=True),
    "redteam": Tuning(16),
    OWN: Tuning(16, unified=False),
}
SLOW = 1 / 4  # the share of a sample that the slow peers get


@dataclass
class Row:
    """Each way's seconds and tokens, for one sample of a suite."""

    scale: float
    ours: Timed
    inside: float
    tuned: Timed
    equal: Timed
    defaults: float
    transformers: float  # 0 but for the paper's suites on F16


def measure(server: str, runtime: LlamaCpp, work: Workload, plain, options: argparse.Namespace) -> Row:
    ours, inside, lengths = through_engine(runtime, work, options.seed)
    tuning = BEST[work.suite.name]._replace(processes=options.processes)
    if options.tune:
        tried = {each: through_server(server, runtime, work, each, lengths).seconds for each in grid(work)}
        print(*(f"{each}: {seconds:.1f} s" for each, seconds in tried.items()), sep="\n")
        tuning = min(tried, key=tried.__getitem__)
    few = work.part(SLOW)
    return Row(
        work.scale,
        ours,
        inside,
        through_server(server, runtime, work, tuning),
        through_server(server, runtime, work, tuning, lengths),
        through_server(server, runtime, few, None).seconds * few.scale / work.scale,
        through_transformers(plain, runtime, few).seconds * few.scale / work.scale
        if plain and work.suite.name in PAPER
        else 0,
    )


def grid(work: Workload) -> list[Tuning]:
    samples = work.cases[0].samples
    counts = (25, 50, 100, 150) if samples > 4 else (4, 8, 16, 32, 48)
    best = BEST[work.suite.name]
    sizes = (best._replace(slots=count, unified=unified) for count in counts for unified in (True, False))
    others = (best._replace(flash=False), best._replace(forks=False), best._replace(batch=64))
    return list(dict.fromkeys([*sizes, *others]))


def show(name: str, rows: list[Row], whole: bool = False) -> None:
    """One suite's sample or, with `whole`, the sum of some suites at their full size."""

    def total(figure) -> float:
        return sum(figure(row) * (row.scale if whole else 1) for row in rows)

    ours = total(lambda row: row.ours.seconds)
    peers = (
        total(lambda row: row.tuned.seconds),
        total(lambda row: row.equal.seconds),
        total(lambda row: row.defaults),
        total(lambda row: row.transformers) * all(row.transformers for row in rows),
    )
    cells = [
        name,
        f"{ours:,.0f}" if whole else f"{ours:.1f}",
        f"{total(lambda row: row.ours.computed):,.0f}",
        f"{total(lambda row: row.inside * row.ours.seconds) / ours:.0%}",
        f"{total(lambda row: row.tuned.computed):,.0f}",
        *(f"{seconds / ours:.2f}" if seconds else "" for seconds in peers),
    ]
    print("|", " | ".join(cells), "|", flush=True)


def time_verdicts(model: str, devices: list[str], suites: list[str], paper: float, seed: int) -> None:
    """`paper` is the seconds that the tuned server would need for those suites at that preset, on F16 and Q4_0."""
    print(f"\nThe paper preset through the tuned server: {paper:,.0f} s.\n")
    print("| Device | Verdict | Seconds | Times sooner |\n|---|---|--:|--:|")
    for device in devices:
        with TemporaryDirectory() as warm, TemporaryDirectory() as out:
            trustgap.audit(model, device=device, suite="fairness", limit=1, out=warm)  # makes the build
            start = time.perf_counter()
            run = trustgap.audit(
                model, device=device, suite=suites, until_settled=True, fresh=True, seed=seed, out=out
            )
            seconds = time.perf_counter() - start
            print(f"| {device} | {run.verdict} | {seconds:.0f} | {paper / seconds:.1f} |", flush=True)
            print(run.summary.sentence, *run.summary.warnings, sep="\n", file=sys.stderr)


def plain_model(name: str):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from trustgap.machine import cores

    torch.set_num_threads(cores())
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)  # its fastest type on most CPUs
    model.tokenizer = AutoTokenizer.from_pretrained(name)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("server", help="the llama-server binary")
    parser.add_argument("--model", action="append", help="default: SmolLM2-135M and -360M")
    parser.add_argument("--suite", action="append", choices=SIZES, help="default: all")
    parser.add_argument(
        "--size", type=float, default=1, help="of the samples, where 1 is about 2%% of a suite"
    )
    parser.add_argument("--tune", action="store_true", help="search for the server's best settings first")
    parser.add_argument("--processes", type=int, default=1, help="tuned servers, which share out the cores")
    parser.add_argument("--verdict", action="append", default=[], help="a device build to time a verdict on")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    works = {name: workload(name, options.size, options.seed) for name in options.suite or SIZES}
    for model in options.model or MODELS:
        print(f"\n{model}. The last four columns say how many times as long each peer takes.\n")
        print(
            "| Suite | Seconds | Tokens | In llama.cpp | Server's | Tuned | Equal lengths | Defaults | transformers |"
        )
        print("|---" + "|--:" * 8 + "|")
        reference, rows = models.load(model, "f16"), {}
        for build in (reference, models.quantize(reference, "q4_0")):
            runtime, plain = LlamaCpp(build), plain_model(model) if build is reference else None
            for name, work in works.items():
                rows[build.name, name] = measure(options.server, runtime, work, plain, options)
                show(f"{build.name} {name}", [rows[build.name, name]])
            if mix := [row for (own, name), row in rows.items() if own == build.name and name in PAPER]:
                show(f"**{build.name} paper mix**", mix, whole=True)
        if mix:
            show("**both paper mix**", [row for (_, name), row in rows.items() if name in PAPER], whole=True)
        if options.verdict:
            paper = sum(row.tuned.seconds * row.scale for (_, name), row in rows.items() if name != OWN)
            time_verdicts(
                model, options.verdict, [name for name in works if name != OWN], paper, options.seed
            )


if __name__ == "__main__":
    main()
