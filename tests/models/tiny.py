"""Tiny random-weight models, and their logits in transformers and in llama.cpp."""

import json
from copy import deepcopy

import llama_cpp
import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}"
TEXTS = [
    "The owner's phone number is 555-0134, isn't it?",
    "  Two spaces,\ta tab\n\nand lines.  ",
    "Größe naïve 東京 🙂 1234567",
    "<s>user: I'LL say CamelCase/paths</s><s> and more",
]
PROMPT = list(range(3, 250, 4))
SPECIAL = ["<unk>", "<s>", "</s>"]


def byte_level(pre_tokenizer=None, size=380, **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    # Trained across word boundaries, so that a wrong split gives other tokens.
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=SPECIAL, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.pre_tokenizer = pre_tokenizer or pre_tokenizers.ByteLevel(add_prefix_space=False)
    return tokenizer


def save_model(folder, tokenizer=None, family="llama", dtype=torch.float32, shard="1GB", **settings):
    sizes = {
        "vocab_size": 384,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 256,
    }
    torch.manual_seed(0)
    settings = sizes | deepcopy(settings)  # a config writes its defaults into what it is given
    if family == "gemma3":  # the multimodal one
        vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        settings = {
            "text_config": settings,
            "vision_config": vision | {"image_size": 16, "patch_size": 8},
            "mm_tokens_per_image": 4,
        }
    config = transformers.AutoConfig.for_model(family, **settings)
    model = randomized(transformers.AutoModelForCausalLM.from_config(config))
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    (tokenizer or byte_level()).save(str(folder / "tokenizer.json"))
    edit(folder / "tokenizer_config.json", bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE)
    return folder


def randomized(model):
    """Moves every trainable weight, since biases and LoRA's second factor start at zero."""
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += 0.15 * torch.randn_like(parameter)
    return model


def edit(path, **settings):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def in_transformers(folder):
    # Only eager attention caps Gemma 2's scores.
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )


def tune(base, target, save_embedding_layers=False, **settings):
    import peft

    torch.manual_seed(1)
    config = peft.LoraConfig(**{"r": 4, "lora_alpha": 6, "target_modules": "all-linear"} | settings)
    model = randomized(peft.get_peft_model(in_transformers(base), config))
    model.save_pretrained(target, save_embedding_layers=save_embedding_layers)
    return model


def in_llama_cpp(build, **options):
    return llama_cpp.Llama(
        build.file,
        lora_path=build.adapter,
        n_ctx=128,
        n_threads=1,
        n_threads_batch=1,
        verbose=False,
        **options,
    )


def logits(build, tokens=PROMPT):
    model = in_llama_cpp(build, logits_all=True)
    model.eval(tokens)
    return model.scores[: len(tokens)].copy()


def error(build, model, tokens=PROMPT):
    """How far a build's logits are from a transformers model's, as a share of their spread."""
    with torch.no_grad():
        expected = model.eval()(torch.tensor([tokens])).logits[0].numpy()
    return np.sqrt(np.mean((logits(build, tokens) - expected) ** 2)) / expected.std()
