"""Chat templates that the user supplies."""

from pathlib import Path


def template_text(given: str | None) -> str | None:
    return given and Path(given).read_text(encoding="utf-8-sig")
