"""The training loop of both guards: AdamW, early stopping, and checkpoints to continue from."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, Generic, TypeVar

import safetensors.torch
import torch

from trustgap.errors import TrustgapError
from trustgap.progress import Progress
from trustgap.store.folder import publish
from trustgap.training.folder import checkpoint_in
from trustgap.training.recipe import Recipe

CHECKPOINT_SECONDS = 60
WARM_UP = 0.06  # of all steps
LONGEST_GRADIENT = 1.0

Item = TypeVar("Item")
# A batch's loss, summed over its items. It may come in parts, so that one part at a time is in memory.
Losses = Callable[[Sequence[Item]], Iterable[torch.Tensor]]


def fit(
    model: torch.nn.Module,
    losses: Losses[Item],
    training: Sequence[Item],
    validation: Sequence[Item],
    out: Path,
    recipe: Recipe,
    progress: Progress,
    faster: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Trains the parameters that require gradients, leaves them as after the best epoch, and gives figures.

    `faster` multiplies the rate of parameters, by name. The model's mode, and so its dropout, is the caller's.
    """
    loop = _Loop(model, losses, recipe, checkpoint_in(out), faster or {})
    per_epoch = math.ceil(len(training) / recipe.batch)
    steps = per_epoch * recipe.epochs
    if loop.step:
        progress.say(f"Continuing from step {loop.step} of at most {steps}.")
    with progress.bar(steps - loop.step) as advance:
        while (epoch := len(loop.history)) < recipe.epochs and not loop.stalled:
            order = Random(f"{recipe.seed} {epoch}").sample(training, len(training))
            for start in range((loop.step - epoch * per_epoch) * recipe.batch, len(order), recipe.batch):
                loop.learn(order[start : start + recipe.batch], steps)
                advance(f"Epoch {epoch + 1} of {recipe.epochs}", 1)
            loop.validate(validation)
            progress.say(f"Epoch {epoch + 1}: validation loss {loop.history[-1]:.4f}")
    model.load_state_dict(loop.best, strict=False)
    return {
        "trained_on": len(training),
        "validated_on": len(validation),
        "losses": [round(loss, 4) for loss in loop.history],
        "best_epoch": 1 + loop.history.index(min(loop.history)),
    }


class _Loop(Generic[Item]):
    def __init__(
        self,
        model: torch.nn.Module,
        losses: Losses[Item],
        recipe: Recipe,
        checkpoint: Path,
        faster: Mapping[str, float],
    ) -> None:
        self._model, self._losses, self._recipe, self._checkpoint = model, losses, recipe, checkpoint
        self._learned = {name: each for name, each in model.named_parameters() if each.requires_grad}
        groups = [
            {"params": [each], "peak": recipe.rate * faster.get(name, 1)}
            for name, each in self._learned.items()
        ]
        self._optimizer = torch.optim.AdamW(groups, fused=True)
        self._saved = time.monotonic()
        self.step = 0
        self.history: list[float] = []  # each epoch's validation loss
        self.best: dict[str, torch.Tensor] = {}
        if checkpoint.exists():
            self._restore()

    @property
    def stalled(self) -> bool:
        return len(self.history) > 1 and self.history[-1] >= min(self.history[:-1])

    def learn(self, batch: Sequence[Item], steps: int) -> None:
        torch.manual_seed(self._recipe.seed + self.step)  # a continued run draws as an unbroken one does
        pace = min((self.step + 1) / math.ceil(WARM_UP * steps), 1 - self.step / steps)
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * pace
        for loss in self._losses(batch):
            torch.autograd.backward(loss / len(batch))
        if not torch.nn.utils.clip_grad_norm_(self._learned.values(), LONGEST_GRADIENT).isfinite():
            raise TrustgapError("Training diverged: start again in a new folder, with a lower rate.")
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.step += 1
        if time.monotonic() - self._saved >= CHECKPOINT_SECONDS:
            self._save()

    def validate(self, items: Sequence[Item]) -> None:
        mode, size = self._model.training, self._recipe.batch
        self._model.eval()
        with torch.no_grad():
            batches = (items[start : start + size] for start in range(0, len(items), size))
            self.history.append(
                sum(float(loss) for each in batches for loss in self._losses(each)) / len(items)
            )
        self._model.train(mode)
        if not self.stalled:
            self.best = {name: each.detach().clone() for name, each in self._learned.items()}
        self._save()

    def _save(self) -> None:
        parts = {
            "weights": {name: each.detach() for name, each in self._learned.items()},
            "best": self.best,
            "place": {
                "step": torch.tensor(self.step),
                "history": torch.tensor(self.history, dtype=torch.double),
            },
            **self._optimizer.state_dict()["state"],  # by each parameter's number
        }
        flat = {f"{part}/{name}": each.contiguous() for part in parts for name, each in parts[part].items()}
        publish(self._checkpoint, safetensors.torch.save(flat))
        self._saved = time.monotonic()

    def _restore(self) -> None:
        try:
            parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
            for key, tensor in safetensors.torch.load(self._checkpoint.read_bytes()).items():
                part, _, name = key.partition("/")
                parts[part][name] = tensor
            self._model.load_state_dict(parts["weights"], strict=False)
            state = {int(part): each for part, each in parts.items() if part.isdigit()}
            self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": state})
            self.step, self.history = int(parts["place"]["step"]), parts["place"]["history"].tolist()
            self.best = parts["best"]
        except Exception as error:  # each sort of damage raises a different kind
            raise TrustgapError(
                f"{self._checkpoint} is damaged: delete {self._checkpoint.parents[1]} and train again."
            ) from error
