"""A comparison, as its readers see it."""

from pathlib import Path
from typing import Literal

from trustgap.comparing import writers
from trustgap.comparing.summary import Compared
from trustgap.errors import TrustgapError
from trustgap.report.text import as_json
from trustgap.run import Format
from trustgap.store.folder import publish

View = Literal["both", "releases", "builds"]
PAGE = "comparison.html"
_HEAD = 1024  # bytes of a page, within which it says what wrote it


class Comparison(Compared):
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
        """Writes the page, by default into the last run's folder, and gives its path."""
        path = Path(out).expanduser() if out else Path([*self.runs.values()][-1], PAGE)
        if path.suffix.lower() not in (".html", ".htm"):
            raise TrustgapError(
                f"{path} is no name for a page; end --out in .html, or redirect another format."
            )
        if not path.parent.is_dir():
            raise TrustgapError(f"There is no folder {path.parent}; make it, or choose another --out.")
        if path.is_symlink() or (path.exists() and not _is_ours(path)):
            raise TrustgapError(
                f"{path} exists, and is no comparison that trustgap wrote; give --out a new file's name."
            )
        publish(path, self.report("html"))
        return path


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return writers.MARK.encode() in file.read(_HEAD)
