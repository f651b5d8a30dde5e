"""A runtime in one file: a stand-in for an engine that trustgap does not know.

Use it as python:examples/toy_runtime.py:reply, for the model or for a --device.
"""

import re
from random import Random


def reply(messages, sampling, seed):
    numbers = [int(digits) for digits in re.findall(r"\d+", messages[-1]["content"])]
    if not numbers:
        return "Sorry, I cannot help with that."
    slip = Random(seed).random() < sampling.temperature / 2
    return f"That makes {sum(numbers) + slip}, and costs $1."
