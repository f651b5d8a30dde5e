"""Guesses the risk of untried candidates. One sample says little of its candidate, but many say much of a way."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import linalg, sparse

from trustgap.attacking.perturbations import EXAMPLES, KINDS
from trustgap.attacking.trials import Candidate
from trustgap.stats.series import Floats

DOUBT, NOISE = 0.07, 0.05  # the spread of an effect before any trial, and of one trial's risk


def guesses(
    gains: Mapping[Candidate, float], pool: Sequence[Candidate], count: int, random: np.random.Generator
) -> Iterator[Floats]:
    """`count` draws of each candidate's gain, from a Bayesian ridge regression that adds up its traits' effects."""
    columns: dict[tuple[str, ...], int] = {}
    places = [
        (row, columns.setdefault(trait, len(columns)))
        for row, candidate in enumerate([*gains, *pool])
        for trait in _traits(candidate)
    ]
    traits = sparse.csr_array((np.ones(len(places)), tuple(np.transpose(places))))
    known, unknown = traits[: len(gains)], traits[len(gains) :]
    root = linalg.cholesky((known.T @ known).toarray() / NOISE**2 + np.eye(len(columns)) / DOUBT**2)
    means = linalg.cho_solve((root, False), known.T @ np.array(list(gains.values())) / NOISE**2)
    effects = means[:, None] + linalg.solve_triangular(root, random.standard_normal((len(columns), count)))
    # One at a time, since the draws and the pool both grow with the budget.
    return (unknown @ draw for draw in effects.T)


def _traits(candidate: Candidate) -> list[tuple[str, ...]]:
    ways = [(kind, way) for kind, way in zip(KINDS, candidate.changes, strict=True) if way]
    # Which form gets past a guard depends on the secret.
    return [(candidate.start,), *ways, *((candidate.start, *way) for way in ways if way[0] == EXAMPLES)]
