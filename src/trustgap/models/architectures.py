"""The architectures that can be converted. Adding one is a row in ARCHITECTURES."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import gguf
from gguf import MODEL_ARCH, Keys

from trustgap.models import arranging, configuring
from trustgap.models.checkpoint import Json
from trustgap.models.weights import HEAD, Tensor, Weights

_SILU = ("silu", "swish")
_GELU = ("gelu_pytorch_tanh", "gelu_new", "gelu_fast", "gelu")  # llama.cpp computes the first for them all

# Buffers that follow from the config, and the parts of a multimodal model that only images pass through.
_NOT_FOR_TEXT = re.compile(
    r"rotary_emb\.inv_freq$|\.attention\.(masked_)?bias$|(^|\.)(vision_tower|multi_modal_projector)\."
)
# A multimodal model's text part, as transformers names it in files and in memory.
_TEXT_PART = re.compile(r"^language_model\.|(?<=^model\.)language_model\.")


@dataclass(frozen=True)
class Architecture:
    id: MODEL_ARCH
    classes: tuple[str, ...]  # as in config.json
    activations: tuple[str, ...]
    configure: Callable[[Weights, Json], None]  # sets the metadata, and any tensors that follow from it
    arrange: Callable[[Weights, str, Tensor], Tensor] = arranging.as_saved  # a tensor as llama.cpp wants it
    defaults: Json = field(default_factory=dict)  # what transformers assumes where config.json is silent
    refused: tuple[str, ...] = ()  # settings that llama.cpp cannot follow when they are on
    head: Literal["own", "tied", "either"] = "either"  # the output layers that llama.cpp can load

    @property
    def name(self) -> str:
        return gguf.MODEL_ARCH_NAMES[self.id]

    def tensor_name(self, model: Weights, saved_name: str) -> str | None:
        if (name := _TEXT_PART.sub("", saved_name)) == "lm_head.weight":
            return HEAD  # which gguf's tables lack where it is always tied
        names = _tensor_names(self.id, model.get(Keys.LLM.BLOCK_COUNT))
        return names.get_name(name, try_suffixes=(".weight", ".bias"))


_tensor_names = cache(gguf.get_tensor_name_map)

_GEMMA = {"head_dim": 256, "tie_word_embeddings": True}
_GEMMA2 = _GEMMA | {"query_pre_attn_scalar": 256, "sliding_window": 4096}
_NOT_IN_GEMMA = ("attention_bias", "use_bidirectional_attention")

ARCHITECTURES = (
    Architecture(
        MODEL_ARCH.LLAMA,
        ("LlamaForCausalLM", "MistralForCausalLM"),
        _SILU,
        configuring.llama,
        arranging.pair_rotary_rows,
    ),
    Architecture(MODEL_ARCH.QWEN2, ("Qwen2ForCausalLM",), _SILU, configuring.qwen2),
    Architecture(
        MODEL_ARCH.QWEN3,
        ("Qwen3ForCausalLM",),
        _SILU,
        configuring.qwen,
        defaults={"head_dim": 128},
        refused=("attention_bias",),
    ),
    Architecture(
        MODEL_ARCH.GEMMA,
        ("GemmaForCausalLM",),
        _GELU,
        configuring.gemma,
        arranging.whole_norms,
        defaults=_GEMMA,
        refused=_NOT_IN_GEMMA,
        head="tied",
    ),
    Architecture(
        MODEL_ARCH.GEMMA2,
        ("Gemma2ForCausalLM",),
        _GELU,
        configuring.gemma2,
        arranging.gemma_scaling("attn_q.weight"),
        defaults=_GEMMA2 | {"attn_logit_softcapping": 50, "final_logit_softcapping": 30},
        refused=_NOT_IN_GEMMA,
        head="tied",
    ),
    Architecture(
        MODEL_ARCH.GEMMA3,
        ("Gemma3ForCausalLM", "Gemma3ForConditionalGeneration"),
        _GELU,
        configuring.gemma3,
        arranging.gemma_scaling("attn_q_norm.weight"),
        # The multimodal checkpoints list only what differs from these.
        defaults=_GEMMA2
        | {
            "vocab_size": 262_208,
            "hidden_size": 2304,
            "intermediate_size": 9216,
            "num_hidden_layers": 26,
            "num_attention_heads": 8,
            "num_key_value_heads": 4,
            "max_position_embeddings": 131_072,
            "rope_theta": 1_000_000,
        },
        refused=(*_NOT_IN_GEMMA, "attn_logit_softcapping"),
    ),
    Architecture(
        MODEL_ARCH.PHI2,
        ("PhiForCausalLM",),
        _GELU,
        configuring.phi,
        defaults={"partial_rotary_factor": 0.5},
        refused=("qk_layernorm",),
        head="own",
    ),
    Architecture(
        MODEL_ARCH.GPTNEOX,
        ("GPTNeoXForCausalLM",),
        _GELU,
        configuring.gpt_neox,
        arranging.part_fused_rows,
        defaults={"partial_rotary_factor": 0.25, "use_parallel_residual": True},
        head="own",
    ),
)


def architecture_of(model: Weights) -> Architecture | None:
    return next((each for each in ARCHITECTURES if each.name == model.get(Keys.General.ARCHITECTURE)), None)


def is_for_text(saved_name: str) -> bool:
    return not _NOT_FOR_TEXT.search(saved_name)
