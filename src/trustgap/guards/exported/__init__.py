"""`--guard exported:FOLDER`: what `trustgap guard export` wrote, run by the logic that was copied into it.

The folder's own copy is compared, and never run. This module and source.py are not part of that copy.
"""

import hashlib
from pathlib import Path

from trustgap.core import Message, Sampling
from trustgap.errors import TrustgapError
from trustgap.guards.exported.guard import PortableGuard
from trustgap.guards.exported.source import PACKAGE, reference
from trustgap.guards.exported.stages import Json, Model


class Exported(PortableGuard):
    def __init__(self, folder: Path) -> None:
        try:
            super().__init__(folder, open_model)
            files = self.manifest["files"]
            copied = {name: file["sha256"] for name, file in files.items() if name.startswith(f"{PACKAGE}/")}
            if copied != {name: hashlib.sha256(code).hexdigest() for name, code in reference().items()}:
                raise TrustgapError(
                    f"{folder} was exported by trustgap {self.manifest['trustgap']} with other logic than this "
                    "one's, which would not audit what ships; export it again, or use that version."
                )
            self.size = sum(file["bytes"] for name, file in files.items() if name[0].isdigit())
        except TrustgapError:
            raise
        except Exception as error:  # ONNX Runtime, tokenizers and RE2 raise plain exceptions
            raise TrustgapError(
                f"{folder} holds no usable export ({type(error).__name__}); export it again."
            ) from error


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
