"""What runs on a worker."""

import platform
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import llama_cpp

from trustgap import machine
from trustgap.auditing.cluster.loads import Load
from trustgap.software import software as software

# For every task on every node. How many cores share a batch changes its logits slightly.
CPUS = 1


def introduce() -> tuple[dict[str, str], str]:
    """Its software, and the instructions that its engine computes with, which decide how it rounds."""
    return software(), f"{platform.machine()} {llama_cpp.llama_print_system_info().decode()}"


def try_out(load: Load) -> None:
    _opened(load)


def perform(load: Load, shard: Sequence[Any]) -> Sequence[Any]:
    return load.run(_opened(load), shard)


@lru_cache(maxsize=1)  # no more, as a task reserves memory for its own load alone
def _opened(load: Load) -> object:
    machine.keep_to(CPUS)
    return load.open()
