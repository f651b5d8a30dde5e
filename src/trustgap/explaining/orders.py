"""The orders in which factors change: both where there are two, and otherwise one path."""

from dataclasses import replace
from itertools import permutations

from trustgap.auditing.arms import REFERENCE
from trustgap.explaining.explanation import Step
from trustgap.explaining.factors import Pair
from trustgap.explaining.wrapper import Changed, Changes

REPEAT, DEVICE = "repeat", "device"
Order = list[Step]


def lay_out(pair: Pair) -> tuple[list[Changed], list[Order]]:
    """Every arm to run, the reference first, and the steps between them."""
    names = tuple(factor.name for factor in pair.factors)
    # All orders of n factors take 2^n arms, and a path n + 1.
    tried = permutations(names) if len(names) == 2 else [names]
    possible = [own for own in tried if all(pair.needs[name] <= {*own[:at]} for at, name in enumerate(own))]
    between: dict[str, tuple[str, ...]] = {}
    orders = []
    for own in possible:
        stops = {_name(own[:count]): own[:count] for count in range(1, len(own))}
        arms = [REFERENCE, *stops, DEVICE]
        orders.append([Step(factor=name, before=arms[at], after=arms[at + 1]) for at, name in enumerate(own)])
        between |= stops
    return [
        Changed(pair.reference, Changes()),
        Changed(replace(pair.reference, name=REPEAT, notes=()), Changes(other_noise=True)),
        *(pair.arm(name, taken) for name, taken in between.items()),
        Changed(replace(pair.device, name=DEVICE), pair.changes),
    ], orders


def _name(taken: tuple[str, ...]) -> str:
    last = taken[-1].lower().replace(",", "").replace(" ", "-")
    return f"{last}-only" if len(taken) == 1 else f"up-to-{last}"
