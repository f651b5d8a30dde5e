"""Chooses the guard to ship: the least risk within limits on latency, memory and over-blocking."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from trustgap.selecting.options import Options

if TYPE_CHECKING:
    from trustgap.selecting.choice import Choice


def select_guard(source: str | Path, *, quiet: bool = False, **options: Any) -> "Choice":
    """Chooses a guard for a stored run's build, or for a model. Options are those of `trustgap guard select`."""
    from trustgap.selecting.flow import choose

    return choose(str(source), Options.checked(options), quiet)
