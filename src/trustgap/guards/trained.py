"""What guards know of the folders that training writes."""

import json
from contextlib import suppress
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.inputs import bytes_of, exists, expanded, opened, reading

UNFINISHED = "unfinished"  # inside such a folder, with the plan and the checkpoint, until training ends
CARD = "card.json"
_SETTINGS, _WEIGHTS = ("classifier.json", "policy.json"), ("encoder.onnx", "tokenizer.json")


def check_finished(folder: Path) -> None:
    """Also that no file of its guard is huge or endless. A model's file stands for its folder."""
    if exists(folder / UNFINISHED):
        raise TrustgapError(f"{folder} is not fully trained: run the same training command to finish it.")
    with reading(folder):
        folder = folder.parent if folder.is_file() else folder
    for path in filter(exists, map(folder.joinpath, _SETTINGS)):
        with reading(path):
            bytes_of(path)
    for path in filter(exists, map(folder.joinpath, _WEIGHTS)):
        with reading(path):
            opened(path).close()


def learned_suites(folder: str | Path) -> list[str]:
    """The suites whose cases the guard in a folder learned from runs, and which therefore flatter it."""
    with suppress(TrustgapError, ValueError, LookupError, TypeError), reading(CARD):
        return [str(name) for name in json.loads(bytes_of(expanded(folder) / CARD))["suites"]]
    return []  # it is no trained folder
