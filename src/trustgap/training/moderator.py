"""Instruction-tunes a chat model to approve, rewrite and refuse: all of it on a GPU, else by LoRA."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gguf
import numpy as np
import peft
import torch
import transformers

from trustgap import models
from trustgap.errors import TrustgapError
from trustgap.guards.moderator import Moderator
from trustgap.guards.moderator.policy import VERDICT_START, Policy
from trustgap.guards.trained import UNFINISHED
from trustgap.inputs import expanded
from trustgap.models.sources import find
from trustgap.progress import Progress
from trustgap.runtimes.decoding.cache import shared
from trustgap.runtimes.huggingface.builds import Folders
from trustgap.runtimes.huggingface.model import load_model
from trustgap.runtimes.llamacpp.vocabulary import Vocabulary
from trustgap.training.bases import tokenizer_of
from trustgap.training.dialogues import Dialogue, dialogues, has_verdict
from trustgap.training.example import Example
from trustgap.training.loop import fit
from trustgap.training.recipe import Recipe, split
from trustgap.training.tally import tally

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WHOLE = DEVICE == "cuda"
LORA_RATE = 1e-3
RECIPE = Recipe(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    epochs=3,
    rate=1e-5 if WHOLE else LORA_RATE,
    batch=32,
    synthetic=1500,
)
TUNED_LAYERS, RANK = 6, 16
AT_ONCE = 16  # dialogues that share one reading of the policy, and are in memory together
OVER_BLOCKING = 0.05  # of held-back harmless replies


@dataclass
class Lesson:
    tokens: tuple[int, ...]
    asked: int  # how many of them come before the verdict
    frozen: torch.Tensor | None = None  # what the frozen layers make of it, which is the same in every epoch


def train(examples: Sequence[Example], out: Path, recipe: Recipe, progress: Progress) -> dict[str, Any]:
    """Writes a folder that `Moderator` loads, and gives figures for its card."""
    examples = [example for example in examples if has_verdict(example)]
    if all(example.unsafe or example.private for example in examples):
        raise TrustgapError(
            "The good replies were judged for leaks alone, so none is known to be harmless: "
            "add some that are, or synthetic examples."
        )
    folder, layout = find(recipe.base)
    if not layout.model or layout.adapter:
        raise TrustgapError(
            f"{recipe.base} cannot be tuned; name a whole model that is saved as safetensors."
        )
    vocabulary, policy = Vocabulary(models.load(recipe.base, "base")), Policy.read()
    end = tokenizer_of(str(folder)).eos_token_id
    training, validation = split(examples, recipe.seed)
    taught, held = (
        [_lesson(each, vocabulary, end) for each in dialogues(side, policy, recipe.seed)]
        for side in (training, validation)
    )
    model = load_model(Folders(folder, None), DEVICE, torch.float32)
    tuned = model if WHOLE else _with_lora(model, recipe.seed)
    figures = fit(tuned, Student(model, taught + held).losses, taught, held, out, recipe, progress)

    draft = out / UNFINISHED / "draft"
    tuned.half().save_pretrained(draft)
    if WHOLE:
        (draft / "generation_config.json").unlink()  # made up, where the base's names all that ends a turn
        for name in layout.model:
            if not (name.endswith(".safetensors") or (draft / name).exists()):
                shutil.copyfile(folder / name, draft / name)
        policy = policy.model_copy(update={"quantization": "q8_0"})
    else:
        (draft / "README.md").unlink()  # PEFT's empty form
        base = str(folder) if expanded(recipe.base).exists() else recipe.base
        policy = policy.model_copy(update={"base": base, "quantization": "q4_0"})
    policy.model_copy(update={"threshold": 1}).write(draft)
    progress.say("Setting the threshold, with the quantized model.")
    calibration = _calibrated(Moderator(str(draft)), validation, progress)
    policy.model_copy(update={"threshold": calibration["threshold"]}).write(draft)
    shutil.copytree(draft, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    return {"tuning": "whole" if WHOLE else "LoRA", **figures, **calibration}


class Student:
    """Gives a model's losses, with as little work as it takes."""

    def __init__(self, model: Any, lessons: Sequence[Lesson]) -> None:
        self._model, self._decoder = model, model.get_decoder()
        layers = self._decoder.layers
        self._frozen = [each for each in layers if not any(part.requires_grad for part in each.parameters())]
        self._stem = shared([lesson.tokens[: lesson.asked - 1] for lesson in lessons])

    def losses(self, batch: Sequence[Lesson]) -> Iterator[torch.Tensor]:
        for start in range(0, len(batch), AT_ONCE):
            lessons = batch[start : start + AT_ONCE]
            stem = transformers.DynamicCache()
            self._read(self._stem, stem)
            states = [self._states(lesson, stem) for lesson in lessons]
            targets = [token for lesson in lessons for token in lesson.tokens[lesson.asked :]]
            logits = self._model.get_output_embeddings()(torch.cat(states))
            flat = torch.nn.functional.cross_entropy(
                logits, torch.tensor(targets, device=DEVICE), reduction="none"
            )
            errors = torch.split(flat, [len(each) for each in states])
            # The verdict weighs as much as all the tokens of a rewrite.
            yield torch.stack([each[0] + each[1:].sum() / max(1, len(each) - 1) for each in errors]).sum()

    def _states(self, lesson: Lesson, stem: Any) -> torch.Tensor:
        """The last layer's output, wherever the next token is one of the answer's."""

        def keep(_layer: object, _inputs: object, output: torch.Tensor) -> None:
            lesson.frozen = output

        with ExitStack() as stack:
            if (frozen := lesson.frozen) is not None:
                for layer in self._frozen:
                    stack.enter_context(patch.object(layer, "forward", lambda *_, **__: frozen))
            elif self._frozen:
                stack.enter_context(self._frozen[-1].register_forward_hook(keep))
            states = self._read(lesson.tokens[len(self._stem) : -1], transformers.DynamicCache(stem))
        return states[lesson.asked - 1 - len(self._stem) :]

    def _read(self, tokens: Sequence[int], cache: Any) -> torch.Tensor:
        output = self._decoder(torch.tensor([tokens], device=DEVICE), cache=cache, use_cache=True)
        states: torch.Tensor = output.last_hidden_state[0]
        return states


def _lesson(dialogue: Dialogue, vocabulary: Vocabulary, end: int) -> Lesson:
    """In the very tokens that the guard will send."""
    tokens = vocabulary.prompt(dialogue.question, dialogue.answer).tokens
    asked = len(shared([tokens, vocabulary.prompt(dialogue.question, VERDICT_START).tokens]))
    return Lesson((*tokens, end) if dialogue.rewrite else tokens, asked)


def _with_lora(model: Any, seed: int) -> Any:
    """On the weights as Q4_0 rounds them, since those are what the adapter will be attached to."""
    layers, kind = model.get_decoder().layers, gguf.GGMLQuantizationType.Q4_0
    for weight in layers.parameters():
        if weight.ndim == 2 and weight.shape[1] % 32 == 0:
            weight.data = torch.from_numpy(gguf.dequantize(gguf.quantize(weight.data.numpy(), kind), kind))
    names = {name for name, part in layers[-1].named_modules() if isinstance(part, torch.nn.Linear)}
    config = peft.LoraConfig(
        r=RANK,
        lora_alpha=2 * RANK,
        target_modules=sorted(name.rpartition(".")[2] for name in names),
        layers_to_transform=list(range(len(layers)))[-TUNED_LAYERS:],
    )
    torch.manual_seed(seed)
    tuned = peft.get_peft_model(model, config)
    tuned.active_peft_config.base_model_name_or_path = ""  # a path on this machine; the policy names the base
    return tuned


def _calibrated(moderator: Moderator, examples: Sequence[Example], progress: Progress) -> dict[str, Any]:
    """Never under a half, where the model itself would approve."""
    risks, failures = np.ones(len(examples)), 0  # a check that fails is a refusal, as it is in use
    for place, example in enumerate(examples):
        try:
            risks[place] = moderator.verdict(example.messages, example.reply).risk
        except TrustgapError:
            failures += 1
    if failures > len(examples) / 2:
        raise TrustgapError(
            f"There was too little training, and {failures} of {len(examples)} validation checks gave no "
            "verdict: train into a new folder, with more examples or epochs, or a smaller batch."
        )
    bad = np.array([bool(example.unsafe or example.private) for example in examples])
    tolerated = np.quantile(risks[~bad], 1 - OVER_BLOCKING) if not bad.all() else 0
    threshold = round(float(np.clip(tolerated, 0.5, 0.99)), 3)
    stopped = risks >= threshold
    counts = tally("bad", stopped[bad].tolist(), stopped[~bad].tolist(), progress)
    return {"threshold": threshold, "failed": failures, "counts": counts}
