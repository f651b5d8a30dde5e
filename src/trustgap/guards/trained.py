"""What guards know of the folders that training writes."""

import json
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.inputs import UnreadableError, bytes_of, exists, expanded, opened, reading

UNFINISHED = "unfinished"  # inside such a folder, with the plan and the checkpoint, until training ends
CARD = "card.json"
_SETTINGS, _WEIGHTS = ("classifier.json", "policy.json"), ("encoder.onnx", "tokenizer.json")


def check_finished(folder: Path) -> None:
    """Also that its guard can read each of its files to the end. A model's file stands for the folder that it is in."""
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
    try:
        return [str(name) for name in json.loads(bytes_of(expanded(folder) / CARD))["suites"]]
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        RecursionError,
        UnreadableError,
    ):  # it is no trained folder
        return []
