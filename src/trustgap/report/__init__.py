"""Renderings of a run. Each is a pure function of its summary, and computes no statistics."""
