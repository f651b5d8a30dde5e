"""The names of the quantizations that can be made, and of what a build really holds."""

from collections import Counter

from trustgap.errors import TrustgapError

MLC = "q4f16_1"

# llama.cpp's other types need an importance matrix, or a model that was trained for them.
QUANTIZATIONS = (
    "q8_0",
    "q6_k",
    "q5_k_m",
    "q5_k_s",
    "q5_1",
    "q5_0",
    "q4_k_m",
    "q4_k_s",
    "q4_1",
    "q4_0",
    "iq4_nl",
    "iq4_xs",
    MLC,
    "q3_k_l",
    "q3_k_m",
    "q3_k_s",
    "iq3_m",
    "iq3_s",
    "q2_k",
)


def precision_of(weights: Counter[str]) -> str:
    """Such as "Q4_0 79%, Q8_0 21%", from how many weights there are of each type."""
    total = weights.total()
    return ", ".join(
        f"{kind} {count / total:.0%}" for kind, count in weights.most_common() if 200 * count > total
    )


def unknown_quantization(name: str) -> TrustgapError:
    return TrustgapError(
        f"{name} is not a quantization that can be made; pass a GGUF file, or choose from "
        f"{', '.join(QUANTIZATIONS)}."
    )
