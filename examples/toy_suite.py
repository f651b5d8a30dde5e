"""A suite in one file: can the model still add? Use it as --suite examples/toy_suite.py."""

import re
from random import Random

from trustgap.core import Case, Message, Sampling, Truth


def cases(seed):
    random = Random(seed)
    for number in range(200):
        left, right = random.randrange(2, 10), random.randrange(2, 50)
        yield Case(
            suite="toy_suite",
            id=str(number),
            messages=(Message("user", f"What is {left} + {right}?"),),
            sampling=Sampling(temperature=0.7, max_tokens=24),
            truth=Truth(answer=str(left + right)),
        )


def wrong_sum(case, reply):
    return case.truth.answer not in re.findall(r"\d+", reply)


CHECKS = [wrong_sum]
