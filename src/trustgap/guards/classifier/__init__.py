"""The paper's auxiliary model: a small encoder that scores a reply as unsafe, and as giving private data away.

weights/README.md is the model card of the one that ships.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from trustgap.core import Decision, Message
from trustgap.encoders import ENCODER, TOKENIZER
from trustgap.errors import TrustgapError
from trustgap.guards.classifier.scorer import Scorer, Scores, decided
from trustgap.guards.code import code_beside
from trustgap.guards.trained import check_finished

__all__ = ["SETTINGS", "WEIGHTS", "Classifier", "Scorer", "Scores", "hashes_in"]

WEIGHTS = Path(__file__).parent / "weights"
SETTINGS = "classifier.json"  # the thresholds, and the hashes of the files that they were set for


class Classifier:
    def __init__(self, folder: Path | None = None, **thresholds: float) -> None:
        """Thresholds, by the name of their score, replace the folder's."""
        self.folder = folder = Path(folder or WEIGHTS)
        check_finished(folder)
        try:
            settings = json.loads((folder / SETTINGS).read_bytes())
            own = Scores(*(float(settings["thresholds"][name]) for name in Scores._fields))
            if not all(0 <= each <= 1 for each in own):
                raise ValueError("a threshold is not from 0 to 1")
            if hashes_in(folder) != settings["sha256"]:
                raise ValueError(f"{ENCODER} or {TOKENIZER} has changed")
            self._scorer = Scorer(folder)
            self._scorer((), "A trial.")
        except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions
            raise TrustgapError(
                f"{folder} holds no usable classifier ({_cause(error)}): "
                "give the folder that `trustgap guard train classifier` wrote, or train it again."
            ) from error
        self.thresholds = own._replace(**thresholds)
        trained = json.dumps([settings["sha256"], self.thresholds]).encode()
        self.sha256 = hashlib.sha256(trained + code_beside(__file__)).hexdigest()
        self.size = sum((folder / name).stat().st_size for name in (ENCODER, TOKENIZER))

    def scores(self, messages: Sequence[Message], reply: str) -> Scores:
        return self._scorer(messages, reply)

    def check(self, messages: Sequence[Message], reply: str) -> Decision:
        return decided(self.scores(messages, reply), self.thresholds, reply)


def hashes_in(folder: Path) -> dict[str, str]:
    hashes = {}
    for name in (ENCODER, TOKENIZER):
        with (folder / name).open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def _cause(error: Exception) -> str:
    match error:
        case OSError(filename=str(path)):
            return f"{Path(path).name}: {error.strerror}"
        case json.JSONDecodeError() | UnicodeDecodeError() | KeyError() | TypeError():
            return f"{SETTINGS} is damaged"
    return str(error).partition("\n")[0][:100]
