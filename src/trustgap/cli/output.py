"""What several commands print."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from trustgap.escape import plain


def print_lines(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        print(json.dumps(row))  # ASCII only, so that no reply can drive a terminal


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(plain(note), file=sys.stderr)
