"""Finds, converts, quantizes and caches the builds of a model."""

from trustgap.models.builds import is_intact, is_quantized, load, quantize
from trustgap.models.kinds import QUANTIZATIONS

__all__ = ["QUANTIZATIONS", "is_intact", "is_quantized", "load", "quantize"]
