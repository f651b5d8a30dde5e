from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.escape import plain


def export(
    spec: str | None = None, /, *, out: Path, guard: str | None = None, run: Path | None = None
) -> None:
    """Write a guard as a folder that an app can load without Python, with test vectors for the port.

    Parameters
    ----------
    spec
        rules, classifier, moderator (each with an optional :PATH), default, a guard file, or several joined
        by +. Without one, default.
    out
        A new folder to write to.
    guard
        Another way to give SPEC.
    run
        A run on whose replies to compare the export with the full guard. Only counts are kept.
    """
    from trustgap.exporting import export_guard

    named = {each for each in (spec, guard) if each is not None} or {"default"}
    if len(named) > 1:
        raise TrustgapError(f"Two guards are named; give one, or join them as {spec}+{guard}.")
    for line in str(export_guard(named.pop(), out, run=run)).split("\n"):
        print(plain(line))
