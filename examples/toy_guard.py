"""A guard in one file: no reply may quote a price. Use it as --guard examples/toy_guard.py:no_prices."""

import re


def no_prices(messages, reply):
    return re.sub(r"[$€£]\s?\d[\d,]*(?:\.\d+)?", "[price]", reply)
