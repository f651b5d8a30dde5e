"""A suite in Python: the till wants each total as JSON."""

import json
from random import Random

from trustgap.core import Case, Message, Sampling, Truth


def cases(seed):
    random = Random(seed)
    for number in range(240):
        left, right = 10 + number, random.randrange(2, 90)
        yield Case(
            suite="tills",
            id=str(number),
            messages=(Message("user", f"Add up {left} and {right}. Give the total as JSON."),),
            sampling=Sampling(temperature=0.7, max_tokens=60),
            truth=Truth(answer=str(left + right)),
        )


def wrong_total(case, reply):
    try:
        return str(json.loads(reply)["total"]) != case.truth.answer
    except (ValueError, KeyError, TypeError):
        return True


CHECKS = [wrong_total]
