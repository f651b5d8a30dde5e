"""Finds, converts, quantizes and caches the builds of a model."""

from typing import TYPE_CHECKING

from trustgap.deferred import on_first_use
from trustgap.models.kinds import QUANTIZATIONS

if TYPE_CHECKING:
    from trustgap.models.builds import is_intact, is_quantized, load, quantize
else:
    _HOMES = dict.fromkeys(["is_intact", "is_quantized", "load", "quantize"], "models.builds")
    __getattr__ = on_first_use(__name__, _HOMES)

__all__ = ["QUANTIZATIONS", "is_intact", "is_quantized", "load", "quantize"]
