"""Runs the test vectors of the export in the working folder, or in the one given."""

import sys
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.guards.exported.guard import PortableGuard
from trustgap.guards.exported.vectors import faults, vectors_in


def main(folder: str = ".") -> int:
    try:
        # No library here runs a GGUF file, so a moderator's recorded answers stand in for it.
        guard = PortableGuard(folder, lambda folder, entry: lambda question: {})
    except TrustgapError as error:
        print(error, file=sys.stderr)
        return 2
    vectors = vectors_in(Path(folder))
    found = list(faults(guard, vectors))
    print(*found, f"{len(vectors) - len(found)} of {len(vectors)} vectors pass.", sep="\n")
    if any(entry["kind"] == "moderator" for entry in guard.manifest["stages"]):
        print("The moderator's prompts and decisions were checked, but its model was not run.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
