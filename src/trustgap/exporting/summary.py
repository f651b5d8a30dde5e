"""What an export is, and what it tells the user."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from trustgap.guards.exported.stages import Json


@dataclass(frozen=True)
class Export:
    folder: Path
    manifest: Json

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        manifest = self.manifest
        size = sum(file["bytes"] for file in manifest["files"].values())
        yield f"Exported {manifest['guard']} to {self.folder} ({size / 1e6:.1f} MB).\n\nNot carried over:"
        yield from (f"- {loss}" for loss in manifest["not_carried_over"])
        yield "\nBeside the full guard:"
        for source, counts in manifest["compared"].items():
            yield (
                f"- On {counts['replies']:,} {'test vectors' if source == 'vectors' else 'replies of the run'}, the "
                f"export shows what the full guard hides in {counts['weaker']}, and only hides more in "
                f"{counts['stricter']}."
            )
        if "run" not in manifest["compared"]:
            yield "- The vectors test a port, and are no sample of your replies. --run RUN compares on those."
        if failing := manifest["failing_checks"]:
            yield f"\nThe guard fails on {failing} of the vectors, and so refuses them; train it, or choose another."
        if untested := manifest["rules_without_vector"]:
            yield f"\nNo vector sets off these rules, so test them yourself: {', '.join(untested)}."
        yield f"\nAudit what ships with --guard {shlex.quote(f'exported:{self.folder}')}"
