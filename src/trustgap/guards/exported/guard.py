"""An exported guard. Start reading, and porting, here."""

from collections.abc import Sequence
from pathlib import Path

from trustgap.core import REFUSAL, Decision, Message
from trustgap.errors import TrustgapError
from trustgap.guards.chain import Chain
from trustgap.guards.exported.manifest import MANIFEST, read_manifest, sha256_of
from trustgap.guards.exported.stages import Check, Json, Model, OpenModel, Stage, open_stage

_ROLES = ("system", "user", "assistant", "tool")


def _no_model(folder: Path, entry: Json) -> Model:
    raise TrustgapError(f"{folder} has a moderator; pass `open_model`, which runs its GGUF file.")


class PortableGuard:
    def __init__(self, folder: str | Path, open_model: OpenModel = _no_model) -> None:
        self.manifest = read_manifest(folder := Path(folder))
        self.sha256 = sha256_of(folder / MANIFEST)
        self._stages = [
            open_stage(folder, entry, open_model, self.manifest["format"])
            for entry in self.manifest["stages"]
        ]

    def check(self, messages: Sequence[Message], reply: str, private: Sequence[str] = ()) -> Decision:
        """What to show in place of `reply`. `private` holds values that the app knows must stay out of it."""
        if not all(message.role in _ROLES for message in messages):
            raise TrustgapError(f"A message has an unknown role; use {', '.join(_ROLES)}.")
        if isinstance(private, str):
            raise TrustgapError("`private` is one text; give a list of values.")
        if private and not self.manifest["takes_private_values"]:
            raise TrustgapError(
                "This guard has no rule for private values; export one that includes `rules`."
            )
        return self.run(Check(messages, private), reply)

    def run(self, check: Check, reply: str) -> Decision:
        """Whatever goes wrong, the reply does not get through."""
        most = self.manifest["max_characters"]
        if len(reply) + sum(len(message.content) for message in check.messages) > most:
            return Decision("refuse", REFUSAL, f"failed: over {most:,} characters", failed=True)
        try:
            return Chain([_Link(stage, check) for stage in self._stages]).check(check.messages, reply)
        except Exception as error:  # its message might quote the reply
            return Decision("refuse", REFUSAL, f"failed: {type(error).__name__}", failed=True)


class _Link:
    """A stage within one check, as a chain takes it."""

    sha256, size = "", 0

    def __init__(self, stage: Stage, check: Check) -> None:
        self._stage, self._check = stage, check

    def check(self, messages: Sequence[Message], reply: str) -> Decision:
        decision = self._stage(self._check, reply)
        self._check.note("decision", {"action": decision.action, "text": decision.text})
        return decision
