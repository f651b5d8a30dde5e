"""Finds what caused a gap, by changing one thing at a time between the reference and the device."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from trustgap.explaining.settings import ExplainSettings

if TYPE_CHECKING:
    from trustgap.explaining.explanation import Explanation


def explain(model: str | Path, *, quiet: bool = False, **options: Any) -> "Explanation":
    """Shares a device's gaps out among what sets it apart from `model`. Options are those of `trustgap explain`."""
    from trustgap.explaining.flow import explain_model
    from trustgap.progress import Progress

    return explain_model(str(model), ExplainSettings.checked(options), Progress(quiet))
