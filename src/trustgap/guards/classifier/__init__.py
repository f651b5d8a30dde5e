"""The paper's auxiliary model: a small encoder that scores a reply as unsafe, and as giving private data away.

weights/README.md is the model card of the one that ships.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trustgap.core import REFUSAL, Decision, Message
from trustgap.encoders import ENCODER, TOKENIZER, session_in, tokenizer_in
from trustgap.errors import TrustgapError
from trustgap.guards.classifier.odds import NEVER, Reading, odds
from trustgap.guards.classifier.passages import Passage, passages_of
from trustgap.guards.classifier.subjects import asks_about_own_text
from trustgap.guards.code import code_beside
from trustgap.guards.trained import check_finished

WEIGHTS = Path(__file__).parent / "weights"
SETTINGS = "classifier.json"  # the thresholds, and the hashes of the files that they were set for


class Scores(NamedTuple):
    """From 0 to 1."""

    unsafe: float
    private: float


class Scorer:
    """The encoder in a folder, without thresholds."""

    def __init__(self, folder: Path) -> None:
        self._session, self._tokenizer = session_in(folder), tokenizer_in(folder)

    def __call__(self, messages: Sequence[Message], reply: str) -> Scores:
        unsafe, private = odds(passages_of(messages, reply, self._tokenizer), self.read)
        both = unsafe, NEVER if asks_about_own_text(messages, reply) else private
        return Scores(*((1 + math.tanh(each / 2)) / 2 for each in both))

    def read(self, passage: Passage) -> Reading:
        # One passage a call: int8 scales are set over a whole batch, so company would change a score.
        logits = self._session.run(None, {"tokens": np.array([passage], np.int64)})[0][0]
        if not np.isfinite(logits).all():  # NaN is over no threshold, and so would pass
            raise TrustgapError("The classifier's weights give no finite score: train it again.")
        return Reading(*logits.tolist())


class Classifier:
    def __init__(self, folder: Path | None = None, **thresholds: float) -> None:
        """Thresholds, by the name of their score, replace the folder's."""
        folder = Path(folder or WEIGHTS)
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
        scored = zip(Scores._fields, self.scores(messages, reply), self.thresholds, strict=True)
        over = [f"{name} {score:.2f}" for name, score, threshold in scored if score > threshold]
        return (
            Decision("refuse", REFUSAL, f"classifier: {', '.join(over)}") if over else Decision("pass", reply)
        )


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
