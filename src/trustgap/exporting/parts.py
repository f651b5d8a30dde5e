"""Writes the files of each kind of guard, and says what of it they do not hold."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from trustgap.core import Guard
from trustgap.encoders import ENCODER, TOKENIZER, tokenizer_in
from trustgap.guards import classifier, moderator
from trustgap.guards.exported.origin import ORIGIN, weights_of
from trustgap.guards.exported.stages import Json
from trustgap.guards.moderator.policy import FILE
from trustgap.guards.moderator.verdicts import VERDICTS
from trustgap.guards.rules import Rules
from trustgap.guards.rules.plans import VALIDATORS
from trustgap.models.layout import parts

_CARD = "README.md"  # of weights that ship, with their credit and licence
_LOOSER = {
    "phone": "Phone numbers are not checked against national plans, so more numbers are redacted as such.",
    "iban": "IBANs are checked by mod 97 alone, not by their country's format, so a few more codes are redacted.",
}
_LATER = "A later stage reads what is left, so it may pass a redacted reply that it would have refused."
_INT8 = "The classifier's logic is exact, but its int8 model's scores vary with the processor, so a near one may tip."
_LLAMA = "The moderator needs llama.cpp, and its numbers vary a little with the build and the processor."
_VERBOSE = (
    "Nothing checks the moderator's verbose refusals, which can give private data away: do not ship them."
)


class Written(NamedTuple):
    entry: Json  # in the manifest's `stages`
    losses: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # by name
    takes_private_values: bool = False


def write_part(guard: Guard, root: Path, name: str) -> Written:
    (root / name).mkdir()
    match guard:
        case Rules():
            return _rules(guard, root, name)
        case classifier.Classifier():
            return _classifier(guard, root, name)
        case moderator.Moderator():
            return _moderator(guard, root, name)
    raise AssertionError(guard)


def _rules(guard: Rules, root: Path, name: str) -> Written:
    validators = {check: named for named, check in VALIDATORS.items()}
    rules = [
        vars(rule)
        | {
            "patterns": [pattern.pattern for pattern in rule.patterns],
            "validator": rule.validator and validators[rule.validator],
            "unless": rule.unless and rule.unless.pattern,
        }
        for rule in guard.rules
    ]
    entry = {
        "kind": "rules",
        "rules": _json(root, f"{name}/rules.json", {"rules": rules, "terms": guard.terms}),
    }
    is_marked = not all(rule.patterns for rule in guard.rules)
    losses = [loss for check, loss in _LOOSER.items() if any(rule["validator"] == check for rule in rules)]
    losses += [_LATER] if losses else []
    return Written(entry, tuple(losses), tuple(rule.name for rule in guard.rules), is_marked)


def _classifier(guard: classifier.Classifier, root: Path, name: str) -> Written:
    for file in (ENCODER, *[_CARD] * (guard.folder == classifier.WEIGHTS)):
        shutil.copyfile(guard.folder / file, root / name / file)
    # Saved anew, since the file may ask for truncation and padding, which a port would then apply.
    (root / name / TOKENIZER).write_bytes(tokenizer_in(guard.folder).to_str().encode())
    files = {"model": f"{name}/{ENCODER}", "tokenizer": f"{name}/{TOKENIZER}"}
    return Written({"kind": "classifier", **files, "thresholds": guard.thresholds._asdict()}, (_INT8,))


def _moderator(guard: moderator.Moderator, root: Path, name: str) -> Written:
    from trustgap.runtimes.llamacpp.vocabulary import Vocabulary

    build, vocabulary = guard.build, Vocabulary(guard.build)
    sources = parts(build.file)
    model = f"{name}/model{f'-00001-of-{len(sources):05}' * (len(sources) > 1)}.gguf"
    adapter = build.adapter and f"{name}/adapter.gguf"
    for source, target in zip(sources, parts(model), strict=True):
        shutil.copyfile(source, root / target)
    if build.adapter and adapter:
        shutil.copyfile(build.adapter, root / adapter)
    if build.source == str(moderator.SHIPPED):
        shutil.copyfile(moderator.SHIPPED / _CARD, root / name / _CARD)
    # The base may be a path on the user's machine, and the threshold belongs in one place.
    policy = guard.policy.model_dump(exclude={"base", "quantization", "threshold"})
    entry = {
        "kind": "moderator",
        "model": model,
        "adapter": adapter,
        ORIGIN: weights_of(build.source),
        "policy": _json(root, f"{name}/{FILE}", policy),
        "threshold": guard.policy.threshold,
        "refusals": "verbose" if guard.verbose else "concise",
        "context_tokens": moderator.cells_for(guard.policy),
        "verdict_tokens": {verdict: sorted(vocabulary.first_tokens(verdict)) for verdict in VERDICTS},
    }
    return Written(entry, (_LLAMA, *[_VERBOSE] * guard.verbose))


def _json(root: Path, name: str, content: Json) -> str:
    (root / name).write_bytes(json.dumps(content, indent=1).encode() + b"\n")
    return name
