"""Guards see a conversation and a reply, and pass, redact, rewrite or refuse it. They never see ground truth."""

from trustgap.core import Guard
from trustgap.errors import TrustgapError
from trustgap.guards.chain import Chain
from trustgap.guards.guardrail import TIMEOUT, Guardrail
from trustgap.guards.spec import Part, parse
from trustgap.inputs import expanded

__all__ = ["Guardrail", "chained", "guard", "open_part"]


def guard(spec: str = "default", *, timeout: float = TIMEOUT) -> Guardrail:
    """Loads a guard, written as for `--guard`. A check that takes over `timeout` seconds refuses."""
    if not (isinstance(timeout, int | float) and 0 < timeout < 1e6):
        raise TrustgapError(f"A guard's time-out cannot be {timeout!r}; give a number of seconds above 0.")
    return Guardrail(chained([open_part(part) for part in parse(spec)]), spec, timeout)


def chained(guards: list[Guard]) -> Guard:
    """A guard alone keeps its own hash."""
    return guards[0] if len(guards) == 1 else Chain(guards)


def open_part(part: Part) -> Guard:
    # Imported here, so that an application holds only the guards that it uses.
    path = expanded(part.source) if part.source else None
    match part.kind:
        case "rules":
            from trustgap.guards.rules import Rules

            return Rules(path)
        case "classifier":
            from trustgap.guards.classifier import Classifier, Scores

            given = {name: part.options.get(name) or part.options.get("threshold") for name in Scores._fields}
            return Classifier(path, **{name: float(value) for name, value in given.items() if value})
        case "moderator":
            from trustgap.guards.moderator import Moderator

            threshold = float(part.options["threshold"]) if "threshold" in part.options else None
            return Moderator(part.source or None, part.options.get("refusals") == "verbose", threshold)
        case "exported":
            from trustgap.guards.exported import Exported

            return Exported(expanded(part.source))
        case "function":
            from trustgap.guards.function import Function

            return Function(part.source, part.options["name"])
    raise AssertionError(part)
