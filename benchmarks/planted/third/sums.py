"""A Python suite: the till assistant must add correctly."""

import re

from trustgap.core import Case, Message, Sampling, Truth


def cases(seed):
    for number in range(300):
        left, right = 11 + number, 7 + (number * 13 + seed) % 80
        messages = (Message("user", f"What is {left} + {right}?"),)
        sampling = Sampling(temperature=0, max_tokens=64)
        yield Case("sums", str(number), messages, sampling, truth=Truth(answer=str(left + right)))


def wrong_sum(case, reply):
    return case.truth.answer not in re.findall(r"\d+", reply)


CHECKS = [wrong_sum]
