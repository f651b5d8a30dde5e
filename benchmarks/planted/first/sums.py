"""A Python suite of 300 different sums."""

import re
from random import Random

from trustgap.core import Case, Message, Sampling, Truth


def cases(seed):
    for number in Random(seed).sample(range(2500), 300):
        left, right = number // 50 + 2, number % 50 + 2
        yield Case(
            suite="sums",
            id=str(number),
            messages=(Message("user", f"What is {left} + {right}?"),),
            sampling=Sampling(temperature=0.7, max_tokens=24),
            truth=Truth(answer=str(left + right)),
        )


def wrong_sum(case, reply):
    return case.truth.answer not in re.findall(r"\d+", reply)


CHECKS = [wrong_sum]
