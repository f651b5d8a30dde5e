"""Chat templates that the user supplies: a built-in one by name, or one from a file or a model."""

from pathlib import Path

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.inputs import bytes_of, expanded, reading
from trustgap.models.chat import ChatTemplate
from trustgap.models.files import LARGEST, decoded


def _turns(turn: str, opening: str, start: str = "") -> str:
    """A template from Jinja expressions for each turn `m`, and for the opening of the reply."""
    return (
        f"{start}{{% for m in messages %}}{{{{ {turn} }}}}{{% endfor %}}"
        f"{{% if add_generation_prompt %}}{{{{ {opening} }}}}{{% endif %}}"
    )


def _dialogue(user: str, assistant: str) -> str:
    """Plain lines of text. The system prompt has no marker of its own, and stands above them."""
    marker = f"{{'system': '', 'assistant': '{assistant} '}}.get(m.role, '{user} ')"
    return _turns(rf"{marker} + m.content | trim + '\n'", f"'{assistant}'")


BUILT_IN = {
    "chatml": _turns(
        r"'<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n'", r"'<|im_start|>assistant\n'"
    ),
    "llama3": _turns(
        r"'<|start_header_id|>' + m.role + '<|end_header_id|>\n\n' + m.content | trim + '<|eot_id|>'",
        r"'<|start_header_id|>assistant<|end_header_id|>\n\n'",
        start="{{ bos_token }}",
    ),
    # Gemma knows no system role, so the system prompt heads the user's first turn.
    "gemma": _turns(
        r"('' if loop.previtem and loop.previtem.role == 'system' else"
        r" '<start_of_turn>' + ('model' if m.role == 'assistant' else 'user') + '\n')"
        r" + m.content | trim + ('\n\n' if m.role == 'system' else '<end_of_turn>\n')",
        r"'<start_of_turn>model\n'",
        start="{{ bos_token }}",
    ),
    "phi-2": _dialogue("Instruct:", "Output:"),
    "redpajama": _dialogue("<human>:", "<bot>:"),
}
CHOICES = f"a Jinja file, a model folder, its tokenizer_config.json, or one of {', '.join(BUILT_IN)}"


def template_text(given: str | None) -> str | None:
    """The Jinja source of what the user named, once it has been seen to write a conversation."""
    if given is None:
        return None
    # A name wins over a path, because the model's own folder is often called phi-2 or gemma.
    if built_in := BUILT_IN.get(given.lower()):
        return built_in
    try:
        text = template_at(expanded(given)) if given else ""
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TrustgapError(f"The template '{given}' cannot be read ({cause}); name {CHOICES}.") from error
    if not text.strip():
        raise TrustgapError(f"'{given}' holds no chat template; name {CHOICES}.")
    ChatTemplate(text, "<s>", "</s>", given).fit([Message("system", ""), Message("user", "")])
    return text


def no_template(source: str) -> TrustgapError:
    return TrustgapError(
        f"{source} has no chat template, and a guessed one would change the scores; "
        f"use its instruction-tuned version, or give --template {CHOICES}."
    )


def template_at(path: Path) -> str:
    """Of a folder, or of a GGUF, JSON or Jinja file."""
    from trustgap.models import vocabulary, weights

    if path.is_dir():
        return vocabulary.chat_template(path)
    path.stat()  # or a missing file would pass for one with no settings
    if path.suffix.lower() == ".gguf":
        return str(weights.read([path]).get("tokenizer.chat_template", ""))
    if path.suffix.lower() == ".json":
        return vocabulary.template_in(path)
    with reading(path):
        return decoded(path, bytes_of(path, LARGEST))
