"""Trains guards on labelled tables, on the outcomes of runs, and on synthetic conversations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from trustgap.errors import TrustgapError
from trustgap.extras import needing

if TYPE_CHECKING:
    from trustgap.progress import Progress
    from trustgap.training.example import Example

Kind = Literal["classifier", "moderator"]


def train(
    kind: Kind,
    sources: Sequence[Path],
    out: Path,
    *,
    base: str | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    batch: int | None = None,
    synthetic: int | None = None,
    seed: int = 0,
    quiet: bool = False,
) -> Path:
    """Trains a guard into the folder `out`, or continues the training that was begun there."""
    # Imported here, so that the command line starts at once.
    from trustgap.progress import Progress
    from trustgap.training.sources import examples_in

    if kind not in get_args(Kind):
        raise TrustgapError(f"There is no guard {kind!r} to train: choose {' or '.join(get_args(Kind))}.")
    progress = Progress(quiet)
    examples = []
    for source in sources:
        examples += (found := examples_in(Path(source), progress.say))
        progress.say(f"Examples from {source}: {len(found):,}")
    given = {
        "base": base,
        "epochs": epochs,
        "rate": rate,
        "batch": batch,
        "synthetic": synthetic,
        "seed": seed,
    }
    return train_on(kind, examples, Path(out), given, progress)


def train_on(
    kind: Kind, examples: Sequence["Example"], out: Path, given: Mapping[str, Any], progress: "Progress"
) -> Path:
    """`given` has the settings that differ from the kind's recipe."""
    from trustgap.training.folder import claimed
    from trustgap.training.synthetic import examples as generated

    with needing("train"):
        trainer = import_module(f"trustgap.training.{kind}")
    recipe = replace(trainer.RECIPE, **{name: value for name, value in given.items() if value is not None})
    progress.say(
        f"Training the {kind} on {len(examples):,} given and {recipe.synthetic:,} synthetic examples."
    )
    examples = [*examples, *generated(recipe.synthetic, recipe.seed)]
    if len({bool(example.unsafe or example.private) for example in examples}) < 2:
        raise TrustgapError("A guard learns from both good and bad replies: add some, or synthetic examples.")
    with claimed(out, kind, examples, recipe) as card:
        card["validation"] = trainer.train(examples, out, recipe, progress)
    return out
