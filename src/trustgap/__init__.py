"""Tells whether the quantized language model you ship is less trustworthy than the one you tested."""

from importlib import import_module
from typing import TYPE_CHECKING

from trustgap.errors import TrustgapError

if TYPE_CHECKING:
    from trustgap.api import audit, audit_file, judge, judge_again
    from trustgap.review import Review
    from trustgap.run import Run
    from trustgap.summary import Summary
else:
    # Loaded on first use, so that the command line starts at once.
    _HOMES = {"Review": "review", "Run": "run", "Summary": "summary"}

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'trustgap' has no attribute {name!r}")
        return getattr(import_module(f"trustgap.{_HOMES.get(name, 'api')}"), name)


__all__ = ["Review", "Run", "Summary", "TrustgapError", "audit", "audit_file", "judge", "judge_again"]
