import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trustgap.cli import lazy
from trustgap.escape import plain


def explain(
    model: str,
    /,
    *,
    settings: Annotated["lazy.ExplainSettings | None", Parameter(name="*")] = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Find what caused a gap: the weights, the chat template, the system prompt, sampling, the KV cache or the runtime.

    Parameters
    ----------
    model
        The reference, as for an audit.
    as_json
        Print explanation.json in place of the table.
    """
    from rich.console import Console

    from trustgap.explaining.flow import PAGE, explain_model
    from trustgap.explaining.terminal import overview
    from trustgap.progress import Progress

    explanation = explain_model(model, settings or lazy.ExplainSettings(), Progress())
    if as_json:
        sys.stdout.write(explanation.as_json())
    else:
        Console().print(overview(explanation))
        print(plain(f"Explanation: {Path(explanation.folder) / PAGE}"))
