"""How many of a build's prompts and sampled replies are, token for token, those of the first one named.

python benchmarks/local_runtimes.py MODEL hf:MODEL onnx:FOLDER
"""

import argparse
import time
from operator import eq

from trustgap import runtimes
from trustgap.core import Request, Sampling
from trustgap.suites import SUITES
from trustgap.suites.spread import spread

SAMPLING = Sampling(temperature=1, max_tokens=24)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--cases", type=int, default=8, help="of each suite")
    options = parser.parse_args()
    suites = [suite.cases("quick", 0) for suite in SUITES.values()]
    expected = None
    for source in options.sources:
        runtime = runtimes.start(runtimes.find(source, "arm"))
        prompts = [runtime.prompt(case.messages, case.prefill) for cases in suites for case in cases]
        chosen = [case for cases in suites for case in spread(cases, options.cases)]
        requests = [
            Request(runtime.prompt(case.messages), SAMPLING, noise) for noise, case in enumerate(chosen)
        ]
        started = time.process_time()
        given = dict(runtime.generate(requests))
        seconds = time.process_time() - started
        replies = [given[request] for request in requests]
        expected = expected or (prompts, replies)
        same = [sum(map(eq, *pair)) for pair in zip(expected, (prompts, replies), strict=True)]
        print(
            f"{source} ({runtime.build.precision}): {same[0]} of {len(prompts)} prompts and "
            f"{same[1]} of {len(replies)} replies are the first's; {seconds:.0f} CPU seconds"
        )


if __name__ == "__main__":
    main()
