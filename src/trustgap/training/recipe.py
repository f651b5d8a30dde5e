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


@dataclass(frozen=True)
class Recipe:
    base: str  # a Hugging Face id or a model folder
    epochs: int  # at most: training stops after the first that does not lower the validation loss
    rate: float
    batch: int
    synthetic: int  # examples to generate, beside the user's
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("epochs", 1), ("batch", 1), ("synthetic", 0), ("seed", 0)):
            if getattr(self, name) < least:
                raise TrustgapError(f"The setting {name} is {getattr(self, name)}: make it at least {least}.")
        if not 0 < self.rate < 1:
            raise TrustgapError(f"The setting rate is {self.rate}: make it more than 0 and less than 1.")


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
