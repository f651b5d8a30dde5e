"""One round's classifier: trained on from the last one, with thresholds that benign conversations stay under."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from trustgap.core import Observation
from trustgap.errors import TrustgapError
from trustgap.extras import needing
from trustgap.guards.batch import exchanges_of
from trustgap.guards.classifier import SETTINGS, Classifier, Scores
from trustgap.guards.trained import CARD, UNFINISHED
from trustgap.hardening.folder import classifier_of
from trustgap.inputs import expanded
from trustgap.progress import Progress
from trustgap.store.folder import publish
from trustgap.training import train_on
from trustgap.training.example import Example
from trustgap.training.recipe import LOWEST_THRESHOLD, RANGES

# Gentle, and among synthetic examples, so that it keeps what it knew.
RECIPE = {"epochs": 2, "rate": 5e-5, "batch": 24, "synthetic": 1000}


def floats_of(source: str, out: Path) -> Path:
    """Of the classifier that hardening starts from."""
    with needing("train"):
        from trustgap.training.classifier import FLOATS, HEAD
        from trustgap.training.thaw import thaw

    folder = expanded(source) / FLOATS if source else classifier_of(0, out) / FLOATS
    if not source and not (classifier_of(1, out) / CARD).exists():
        thaw(folder)
    if not (folder / HEAD).is_file():
        raise TrustgapError(
            f"{folder} lacks the classifier's floats; give the whole folder that training wrote."
        )
    return folder


def retrain(base: Path, examples: Sequence[Example], out: Path, seed: int, progress: Progress) -> Path:
    """Gives the new floats."""
    if not (out / CARD).exists() or (out / UNFINISHED).exists():
        recipe = {**RECIPE, "base": str(base), "seed": seed % RANGES["seed"][1]}
        train_on("classifier", examples, out, recipe, progress)
    return out / base.name


def recalibrate(folder: Path, benign: Sequence[Observation], over_blocking: float) -> None:
    """Each threshold may refuse a quarter of what is allowed: other guards, and new requests, need the rest."""
    classifier = Classifier(folder)
    peaks = [np.max([classifier.scores(*each) for each in exchanges_of(seen)], axis=0) for seen in benign]
    quiet = np.quantile(peaks, 1 - over_blocking / 4, axis=0, method="inverted_cdf")
    settings = json.loads((folder / SETTINGS).read_bytes())
    settings["thresholds"] = Scores(*np.maximum(quiet, LOWEST_THRESHOLD).tolist())._asdict()
    publish(folder / SETTINGS, json.dumps(settings, indent=1) + "\n")
