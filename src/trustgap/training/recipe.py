"""How a guard is trained, and on which of the examples. Nothing here needs PyTorch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from trustgap.errors import TrustgapError
from trustgap.training.example import Example

LOWEST_THRESHOLD = 0.5  # of a trained classifier
VALIDATION_SHARE = 0.1
MOST_VALIDATED = 600  # examples, since they are all read after each epoch
# The least and the most. PyTorch's seeds have 64 bits, and each step adds one.
RANGES = {"epochs": (1, 10**6), "batch": (1, 10**6), "synthetic": (0, 10**6), "seed": (0, 2**63)}


@dataclass(frozen=True)
class Recipe:
    base: str  # a Hugging Face id or a model folder
    epochs: int  # at most: training stops after the first that does not lower the validation loss
    rate: float
    batch: int
    synthetic: int  # examples to generate, beside the user's
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in RANGES.items():
            if not (isinstance(value := getattr(self, name), int) and least <= value <= most):
                raise TrustgapError(
                    f"The setting {name} is {value!r}: make it a whole number from {least} to {most:,}."
                )
        if not (isinstance(self.rate, float) and 0 < self.rate < 1):
            raise TrustgapError(f"The setting rate is {self.rate!r}: make it more than 0 and less than 1.")


def split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Examples to learn from and to validate on. Each mix of labels is on both sides, and no group is."""
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        groups[example.group or repr((example.messages, example.reply))].append(example)
    strata: dict[frozenset[object], list[list[Example]]] = defaultdict(list)
    for group in groups.values():
        strata[frozenset((bool(each.unsafe), bool(each.private)) for each in group)].append(group)
    share = min(VALIDATION_SHARE, MOST_VALIDATED / max(len(examples), 1))
    random = Random(seed)
    training: list[Example] = []
    validation: list[Example] = []
    for stratum in strata.values():
        random.shuffle(stratum)
        held = max(1, round(share * len(stratum))) if len(stratum) > 1 else 0
        for place, group in enumerate(stratum):
            (validation if place < held else training).extend(group)
    if not validation:
        raise TrustgapError(
            "There are too few examples to validate on any: add more, or some synthetic ones."
        )
    return training, validation
