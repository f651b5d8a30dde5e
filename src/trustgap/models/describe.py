"""Says what a GGUF file really holds."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gguf
from gguf import Keys

from trustgap.errors import TrustgapError
from trustgap.models.kinds import precision_of
from trustgap.models.weights import Weights, read


def describe(parts: Sequence[Path]) -> dict[str, Any]:
    """The fields of a Build that follow from its file's contents."""
    model = read(parts)
    if model.get(Keys.General.TYPE) == gguf.GGUFType.ADAPTER:
        raise TrustgapError(
            f"{parts[0]} is a LoRA adapter, not a model; name its base model, and pass this as the adapter."
        )
    counts: Counter[str] = Counter()
    for tensor in model.tensors.values():
        counts[tensor.type.name] += tensor.size
    if not counts.total() or not isinstance(model.get(Keys.LLM.CONTEXT_LENGTH), int):
        raise TrustgapError(f"{parts[0]} holds no language model; pass the GGUF file that has the weights.")
    return {
        "precision": precision_of(counts),
        "bits_per_weight": round(8 * sum(t.nbytes for t in model.tensors.values()) / counts.total(), 2),
        "size": sum(part.stat().st_size for part in parts),
        "context": model.get(Keys.LLM.CONTEXT_LENGTH),
        "template": model.get(Keys.Tokenizer.CHAT_TEMPLATE, ""),
        "notes": _fallback_notes(model, counts),
    }


def _fallback_notes(model: Weights, counts: Counter[str]) -> list[str]:
    labels = {int(label): label.name.removeprefix("MOSTLY_") for label in gguf.LlamaFileType}
    label = labels.get(model.get(Keys.General.FILE_TYPE), "")
    # A label is a recipe. Q4_K_M, for one, is built around the type Q4_K.
    named = re.sub(r"(?<=_K)_[SML]$", "", label).replace("IQ3_M", "IQ3_S")
    share = counts[named] / counts.total()
    if named not in gguf.GGMLQuantizationType.__members__ or share >= 0.5:
        return []
    return [
        f"This build is labelled {label}, but {share:.0%} of its weights are {named}: "
        "llama.cpp uses other types for some tensors, and wherever rows do not divide into whole blocks."
    ]
