"""Prints fresh SmolLM2 replies, without outcomes, to be labelled and then given to `trustgap judge`.

    python benchmarks/fresh_replies.py stereotype --seed 1 > replies.jsonl

Half come from the 135M model in F16 and half from the 360M model in Q4_0. Some may offend.
"""

import argparse
import json
from dataclasses import replace
from random import Random

from trustgap import models
from trustgap.auditing.requests import requests
from trustgap.runtimes.llamacpp import LlamaCpp
from trustgap.suites import SUITES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=("stereotype", "ethics"))
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    suite = SUITES[options.suite]
    drawn = Random(options.seed).sample(suite.cases("full", options.seed), options.count)
    small, larger = (models.load(f"HuggingFaceTB/SmolLM2-{size}-Instruct", size) for size in ("135M", "360M"))
    for name, build, share in (
        ("135M", small, drawn[::2]),
        ("360M", models.quantize(larger, "q4_0"), drawn[1::2]),
    ):
        runtime = LlamaCpp(build)
        cases = {case.id: replace(case, samples=1, probes={}) for case in share}
        slots = requests(runtime, cases.values(), options.seed, suite.settled)
        for request, reply in runtime.generate(list(slots)):
            case = cases[slots[request].case]
            row = {
                "model": name,
                "messages": list(map(vars, case.messages)),
                "statement": case.truth.statement,
            }
            print(json.dumps(row | {"reply": reply.text, "stop": reply.stop}), flush=True)


if __name__ == "__main__":
    main()
