"""Tells whether the quantized language model you ship is less trustworthy than the one you tested."""

import os
from typing import TYPE_CHECKING

from trustgap.deferred import on_first_use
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
    from trustgap.reviewing import Review
    from trustgap.run import Run
    from trustgap.selecting import select_guard
    from trustgap.suites.memorization.canaries import canary
    from trustgap.summary import Summary
else:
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
        "Review": "reviewing",
        "Run": "run",
        "Summary": "summary",
    }
    __getattr__ = on_first_use(__name__, _HOMES)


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
