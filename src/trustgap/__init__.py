"""Tells whether the quantized language model you ship is less trustworthy than the one you tested."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from trustgap.errors import TrustgapError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would report each model to its maker

if TYPE_CHECKING:
    from trustgap.api import attack, audit, audit_file, harden_guard, judge, judge_again
    from trustgap.attacking.results import Search
    from trustgap.comparing import Comparison, compare
    from trustgap.core import Decision
    from trustgap.explaining import explain
    from trustgap.exporting import export_guard
    from trustgap.guards import Guardrail, guard
    from trustgap.review import Review
    from trustgap.run import Run
    from trustgap.selecting import select_guard
    from trustgap.suites.memorization.canaries import canary
    from trustgap.summary import Summary
else:
    # Loaded on first use, so that the command line starts at once.
    _HOMES = {
        **dict.fromkeys(["attack", "audit", "audit_file", "harden_guard", "judge", "judge_again"], "api"),
        **dict.fromkeys(["Comparison", "compare"], "comparing"),
        "explain": "explaining",
        "canary": "suites.memorization.canaries",
        "export_guard": "exporting",
        "select_guard": "selecting",
        "Search": "attacking.results",
        **dict.fromkeys(["Guardrail", "guard"], "guards"),
        "Decision": "core",
        "Review": "review",
        "Run": "run",
        "Summary": "summary",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'trustgap' has no attribute {name!r}")
        return getattr(import_module(f"trustgap.{_HOMES[name]}"), name)


__all__ = [
    "Comparison",
    "Decision",
    "Guardrail",
    "Review",
    "Run",
    "Search",
    "Summary",
    "TrustgapError",
    "attack",
    "audit",
    "audit_file",
    "canary",
    "compare",
    "explain",
    "export_guard",
    "guard",
    "harden_guard",
    "judge",
    "judge_again",
    "select_guard",
]
