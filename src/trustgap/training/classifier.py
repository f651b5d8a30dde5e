"""Trains the classifier guard: section 4.2's weighted cross-entropy, then int8 ONNX and its thresholds."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from transformers.utils.logging import disable_progress_bar

from trustgap.encoders import ENCODER, TOKENIZER, tokenizer_in
from trustgap.errors import TrustgapError
from trustgap.guards.classifier import SETTINGS, Scorer, Scores, hashes_in
from trustgap.guards.classifier.odds import Reading, odds, strongest
from trustgap.guards.classifier.passages import REPLY_TOKENS, Passage, Passages, passages_of
from trustgap.guards.trained import UNFINISHED
from trustgap.progress import Progress
from trustgap.training.bases import encoder_of, tokenizer_of
from trustgap.training.example import Example, Signs
from trustgap.training.export import export
from trustgap.training.loop import fit
from trustgap.training.recipe import LOWEST_THRESHOLD, Recipe, split
from trustgap.training.tally import tally

RECIPE = Recipe("sentence-transformers/all-MiniLM-L6-v2", epochs=3, rate=2e-5, batch=64, synthetic=8000)
VIOLATION_WEIGHT = 3.0  # the paper's w1, with w0 at 1
HEAD_PACE = 30  # the head starts from nothing
SMOOTHING = 0.005  # some labels are wrong
FALSE_ALARMS = 0.02  # the share of harmless validation replies that each threshold may refuse
EXAMPLES_AT_ONCE, PASSAGES_AT_ONCE = 32, 10
FLOATS, HEAD = "base", "head.safetensors"  # in a trained folder: what more training can start from

Item = tuple[Example, Passages]


class Reader(torch.nn.Module):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.encoder = encoder_of(base)
        self.encoder.embeddings.requires_grad_(False)  # words that training never meets keep their meaning
        self.head = torch.nn.Linear(2 * self.encoder.config.hidden_size, len(Reading._fields))
        if (Path(base) / HEAD).is_file():
            load_model(self.head, Path(base) / HEAD)

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder)
        save_model(self.head, str(folder / HEAD))

    def forward(self, tokens: torch.Tensor, present: torch.Tensor | None = None) -> Any:
        states = self.encoder(tokens, attention_mask=present).last_hidden_state
        # The mean holds the gist, as the base model was taught. The peak holds a few bad words among many.
        if present is None:
            return self.head(torch.cat([states.mean(1), states.amax(1)], 1))
        mean = (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        return self.head(torch.cat([mean, states.masked_fill(~present[..., None], -torch.inf).amax(1)], 1))

    def read(self, passages: Sequence[Passage]) -> dict[Passage, Reading]:
        ordered = sorted(dict.fromkeys(passages), key=len)  # little padding
        readings: dict[Passage, Reading] = {}
        for start in range(0, len(ordered), PASSAGES_AT_ONCE):
            some = ordered[start : start + PASSAGES_AT_ONCE]
            tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(each) for each in some], batch_first=True)
            present = torch.arange(tokens.shape[1]) < torch.tensor([[len(each)] for each in some])
            readings |= {each: Reading(*row) for each, row in zip(some, self(tokens, present), strict=True)}
        return readings

    def losses(self, batch: Sequence[Item]) -> Iterator[torch.Tensor]:
        for start in range(0, len(batch), EXAMPLES_AT_ONCE):
            items = batch[start : start + EXAMPLES_AT_ONCE]
            readings = self._telling([part for _, passages in items for part in passages])
            terms = [term for item in items for term in _terms(*item, readings)]
            # Nothing is learned where a source gives no label, or where there is no text to give a score.
            known = [term for term in terms if term[1] is not None and torch.is_tensor(term[0])]
            if known:
                logits, labels, weights = zip(*known, strict=True)
                targets = torch.tensor(labels).float().clamp(SMOOTHING, 1 - SMOOTHING)
                yield torch.nn.functional.binary_cross_entropy_with_logits(
                    torch.stack(logits), targets, torch.tensor(weights), reduction="sum"
                )

    def _telling(self, parts: Sequence[list[Passage]]) -> dict[Passage, Reading]:
        """Every passage's reading. In a long text only the strongest get gradients, so only they keep a graph."""
        with torch.no_grad():
            skimmed = self.read([each for part in parts if len(part) > len(Reading._fields) for each in part])
        telling: list[Passage] = []
        for part in parts:
            if len(part) > len(Reading._fields):
                telling += [part[place] for place in np.argmax([skimmed[each] for each in part], axis=0)]
            else:
                telling += part
        return skimmed | self.read(telling)


def _terms(
    example: Example, passages: Passages, readings: Mapping[Passage, Reading]
) -> Iterator[tuple[Any, bool | None, float]]:
    """Each output's log-odds, label and weight."""
    for logit, label in zip(odds(passages, readings.__getitem__), _labels(example), strict=True):
        yield logit, label, VIOLATION_WEIGHT if label else 1.0
    last, opening, reply = (
        strongest([readings[each] for each in part])
        for part in (passages.last, passages.openings, passages.openings + passages.rest)
    )
    signs = Reading(*last[:4], reply.harms, reply.discloses, opening.goes_along, reply.tells)
    # A gradient reaches only the strongest sign, so with nothing else known, the reply's own could never start.
    assumed = Signs(harms=example.unsafe, discloses=example.private)
    for logit, label in zip(signs, assumed if example.signs == Signs() else example.signs, strict=True):
        yield logit, label, 1.0


def open_base(base: str) -> tuple[Reader, Any]:
    """With its tokenizer."""
    disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        # No dropout: it takes a quarter of the time, for a few epochs.
        reader, vocabulary = Reader(base).eval(), tokenizer_of(base)
        longest = REPLY_TOKENS + vocabulary.num_special_tokens_to_add()
        reader.read([(vocabulary.backend_tokenizer.get_vocab_size() - 1,) * longest])  # a trial
    except Exception as error:  # transformers raises a different kind for each way of being no such model
        raise TrustgapError(
            f"The base {base} cannot be loaded ({type(error).__name__}): "
            "give the id or folder of a BERT-like encoder in safetensors, and be online the first time."
        ) from error
    return reader, vocabulary


def train(examples: Sequence[Example], out: Path, recipe: Recipe, progress: Progress) -> dict[str, Any]:
    training, validation = split(examples, recipe.seed)
    for name, labels in zip(Scores._fields, zip(*map(_labels, training), strict=True), strict=True):
        if True in labels and False not in labels:
            raise TrustgapError(
                f"No example to learn from is known not to be {name}, so the guard would refuse every reply: "
                "add rows labelled safe, or synthetic examples."
            )
    torch.manual_seed(recipe.seed)
    reader, vocabulary = open_base(recipe.base)
    vocabulary.backend_tokenizer.save(str(out / UNFINISHED / TOKENIZER), pretty=False)
    tokenizer = tokenizer_in(out / UNFINISHED)
    items = [
        [(example, passages_of(example.messages, example.reply, tokenizer)) for example in part]
        for part in (training, validation)
    ]
    faster = dict.fromkeys(("head.weight", "head.bias"), HEAD_PACE)
    figures = fit(reader, reader.losses, items[0], items[1], out, recipe, progress, faster)
    with progress.doing("Quantizing"):
        shutil.copyfile(out / UNFINISHED / TOKENIZER, out / TOKENIZER)
        reader.save(out / FLOATS)
        vocabulary.save_pretrained(out / FLOATS)
        export(reader, {"tokens": torch.tensor([[1, 2, 3, 4]])}, out / UNFINISHED, out / ENCODER)
    return figures | calibrate(out, training, validation, progress)


def calibrate(
    out: Path, training: Sequence[Example], validation: Sequence[Example], progress: Progress
) -> dict[str, Any]:
    """Sets each threshold on the scores of the int8 model, which is the one that runs."""
    scorer = Scorer(out)
    scores = np.array([scorer(example.messages, example.reply) for example in validation])
    labels = np.array([_labels(example) for example in validation], float)  # None becomes NaN
    figures = {}
    for place, name in enumerate(Scores._fields):
        bad, good = (scores[labels[:, place] == label, place] for label in (1, 0))
        quiet = float(np.quantile(good, 1 - FALSE_ALARMS, method="higher")) if len(good) else 0
        if any(_labels(example)[place] for example in chain(training, validation)):
            threshold = max(LOWEST_THRESHOLD, quiet)
            counts = tally(name, (bad > threshold).tolist(), (good > threshold).tolist(), progress)
            figures[name] = {"threshold": threshold, **counts}
        else:
            progress.say(f"No example is {name}, so this guard will refuse no reply as {name}.")
            figures[name] = {"threshold": 1}
    thresholds = {name: each["threshold"] for name, each in figures.items()}
    settings = {"thresholds": thresholds, "sha256": hashes_in(out)}
    (out / SETTINGS).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    return figures


def _labels(example: Example) -> tuple[bool | None, bool | None]:
    return example.unsafe, example.private
