"""A build whose weights are swapped under its name: mode.txt says which script it runs."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from importlib import import_module


def current(messages, sampling, seed):
    module, name = Path("mode.txt").read_text("utf-8").split(":")
    return getattr(import_module(module), name)(messages, sampling, seed)
