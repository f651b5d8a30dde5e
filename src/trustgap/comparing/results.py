"""A comparison, as its readers see it."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from trustgap.comparing import writers
from trustgap.comparing.summary import Compared
from trustgap.errors import TrustgapError
from trustgap.inputs import expanded
from trustgap.report.text import as_json
from trustgap.run import Format
from trustgap.store.folder import COMPARISON, DATABASE, SHAREABLE, publish

View = Literal["both", "releases", "builds"]
_HEAD = 1024  # bytes of a page, within which it says what wrote it


class Comparison(Compared):
    home: Path | None = Field(default=None, exclude=True)  # of its page, where `runs` does not tell

    def report(self, format: Format = "html") -> str:
        known = {
            "html": writers.page,
            "json": as_json,
            "md": writers.markdown,
            "csv": writers.csv_table,
            "junit": writers.junit,
        }
        if format not in known:
            raise TrustgapError(f"There is no format {format!r}; choose from {', '.join(known)}.")
        return known[format](self)

    def save(self, out: str | Path | None = None) -> Path:
        """Writes the page, by default beside the last run's report of the same form, and gives its path."""
        path = expanded(out) if out else Path(self.home or [*self.runs.values()][-1], COMPARISON)
        try:
            if out:
                self._check_name(path)
            if path.is_symlink() or (path.exists() and not self._may_replace(path)):
                raise TrustgapError(
                    f"{path} exists, and is no {'shareable' if self.shareable else 'full'} comparison that "
                    "trustgap wrote; give --out a new file's name."
                )
        except OSError as error:
            raise TrustgapError(f"Cannot write {path} ({error.strerror}); choose another --out.") from None
        publish(path, self.report("html"))
        return path

    def _check_name(self, path: Path) -> None:
        if path.suffix.lower() not in (".html", ".htm"):
            raise TrustgapError(
                f"{path} is no name for a page; end --out in .html, or redirect another format."
            )
        if not path.parent.is_dir():
            raise TrustgapError(f"There is no folder {path.parent}; make it, or choose another --out.")
        folder = path.parent.resolve()
        if not self.shareable and folder.name == SHAREABLE and (folder.parent / DATABASE).exists():
            raise TrustgapError(
                f"{path.parent} is for outsiders; add --no-examples, or choose another --out."
            )

    def _may_replace(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return writers.mark(self).encode() in file.read(_HEAD)
