"""`--guard exported:FOLDER`: what `trustgap guard export` wrote, run by the installed logic.

The folder's own copy of that logic is never run. This module, bounds.py, origin.py and source.py are not part of it.
"""

import hashlib
import json
from pathlib import Path

from trustgap.core import Message, Sampling
from trustgap.errors import TrustgapError
from trustgap.guards.exported.bounds import check_bounds
from trustgap.guards.exported.guard import PortableGuard
from trustgap.guards.exported.source import logic_among, reference_hashes
from trustgap.guards.exported.stages import Json, Model
from trustgap.guards.exported.vectors import faults, vectors_in


class Exported(PortableGuard):
    def __init__(self, folder: Path, is_draft: bool = False) -> None:
        """A draft has no vectors yet."""
        try:
            check_bounds(folder, is_draft)
            super().__init__(folder, open_model)
            files = self.manifest["files"]
            if logic_among(files) != (installed := reference_hashes()):
                self._check_vectors(folder)
                # Vectors are only a sample, so the manifest's own hash is kept for the very code that ships.
                self.sha256 = hashlib.sha256(json.dumps([self.sha256, installed]).encode()).hexdigest()
            self.size = sum(file["bytes"] for name, file in files.items() if name[0].isdigit())
        except TrustgapError:
            raise
        except Exception as error:  # ONNX Runtime, tokenizers and RE2 raise plain exceptions
            raise TrustgapError(
                f"{folder} holds no usable export ({type(error).__name__}); export it again."
            ) from error

    def _check_vectors(self, folder: Path) -> None:
        """The models are the folder's own, so their recorded answers stand in for them, and loading stays quick."""
        vectors = vectors_in(folder)
        if not vectors or any(faults(self, vectors, runs_models=False)):
            raise TrustgapError(
                f"{folder} was exported by trustgap {self.manifest['trustgap']}, and this version does not "
                "reproduce its test vectors, so it would not audit what ships; export it again, or use that version."
            )


def open_model(folder: Path, entry: Json) -> Model:
    """Runs a moderator's GGUF with llama.cpp, as an app would."""
    from trustgap import models
    from trustgap.guards.moderator import ask
    from trustgap.runtimes.llamacpp.resident import Resident

    adapter = entry["adapter"] and str(folder / entry["adapter"])
    runtime = Resident(
        models.load(str(folder / entry["model"]), "moderator", adapter), entry["context_tokens"]
    )

    def model(question: Json) -> Json:
        messages, start = [Message(**turn) for turn in question["messages"]], question["start"]
        reply = ask(runtime, messages, start, Sampling(0, question["max_tokens"]), tuple(question["choices"]))
        prompt = {"prompt": list(runtime.prompt(messages, start).tokens)}
        if question["choices"]:
            return prompt | {"probabilities": list(reply.probabilities)}
        return prompt | {"text": reply.text, "stop": reply.stop}

    return model
