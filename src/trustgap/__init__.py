"""Tells whether the quantized language model you ship is less trustworthy than the one you tested."""

from importlib import import_module
from typing import TYPE_CHECKING

from trustgap.errors import TrustgapError

if TYPE_CHECKING:
    from trustgap.api import audit, audit_file, judge
    from trustgap.run import Run
    from trustgap.summary import Summary
else:
    # Loaded on first use, so that the command line starts at once.
    _HOMES = {"audit": "api", "audit_file": "api", "judge": "api", "Run": "run", "Summary": "summary"}

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'trustgap' has no attribute {name!r}")
        return getattr(import_module(f"trustgap.{_HOMES[name]}"), name)


__all__ = ["Run", "Summary", "TrustgapError", "audit", "audit_file", "judge"]
