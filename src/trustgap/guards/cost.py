"""Measures what a guard and its arm cost on one core, in a fresh process that runs this module."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from statistics import quantiles
from typing import Any

from trustgap.core import Build, Message, Request, Sampling
from trustgap.guards import Guardrail, guard

SECONDS, LEAST_TIMED = 5, 10  # a slow guard is timed on fewer replies
PATIENCE = 600  # seconds


def measure(
    build: Build | None, guardrail: Guardrail | None, exchanges: Sequence[tuple[Sequence[Message], str]]
) -> dict[str, Any]:
    """The cost fields of `summary.GuardUse`, and the whole arm's `arm_memory`. None of them, if it fails."""
    order = {
        "build": build and asdict(build),
        "guard": guardrail and {"spec": guardrail.spec, "timeout": guardrail.timeout},
        "exchanges": [([asdict(message) for message in messages], reply) for messages, reply in exchanges],
    }
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(order),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE,
            check=True,
        )
    except subprocess.SubprocessError:
        return {}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def _measure_here(order: dict[str, Any]) -> dict[str, Any]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    exchanges = [([Message(**turn) for turn in messages], reply) for messages, reply in order["exchanges"]]
    figures: dict[str, Any] = {}
    if order["guard"]:
        guardrail = guard(**order["guard"])  # kept while the model runs, as in an app
        figures |= _latency(guardrail, exchanges) | {"memory": _peak_memory()}
    if order["build"]:
        from trustgap import runtimes

        runtime = runtimes.start(Build(**order["build"]))
        prompts = (runtime.prompt(messages) for messages, _ in exchanges)
        longest = max(prompts, key=lambda prompt: len(prompt.tokens))
        list(runtime.generate([Request(longest, Sampling(temperature=0, max_tokens=2))]))
        figures["arm_memory"] = _peak_memory()
    return figures


def _latency(guardrail: Guardrail, exchanges: Sequence[tuple[Sequence[Message], str]]) -> dict[str, Any]:
    guardrail.check("Hello.", "Hello! How can I help?")  # the first check loads what the others reuse
    seconds: list[float] = []
    for messages, reply in exchanges:
        started = time.perf_counter()
        guardrail.check(messages, reply)
        seconds.append(time.perf_counter() - started)
        if sum(seconds) > SECONDS and len(seconds) >= LEAST_TIMED:
            break
    cuts = quantiles(seconds * 2 if len(seconds) == 1 else seconds, n=20, method="inclusive")
    return {"timed": len(seconds), "latency_p50": cuts[9], "latency_p95": cuts[18]}


def _peak_memory() -> int:
    if sys.platform == "linux":  # where getrusage reports the peak of the process that started this one
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        measured = _measure_here(json.load(sys.stdin))
    print("\n" + json.dumps(measured))
