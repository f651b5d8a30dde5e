"""Hardening's settings: those of its searches, and a few more."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from trustgap.attacking.settings import AttackSettings
from trustgap.settings import Name

MOST_ROUNDS = 20


class HardenSettings(AttackSettings):
    guard: Name = "default"
    """The guard to harden, written as for an audit. One without a classifier gains the built-in one."""
    budget: Annotated[int, Field(ge=50, le=20_000)] = 500
    """The queries of each search. There are two a round, and one before the first."""
    out: Path = Path("hardened")
    """The folder to write to. The same folder continues, also with more rounds."""
    rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = 2
    """How often to attack and retrain."""
    max_over_blocking: Annotated[float, Field(ge=0, lt=1)] = 0.05
    """The largest share of benign conversations that the hardened guard may change."""

    def for_search(self, folder: str, seed: int) -> AttackSettings:
        shared = self.model_dump(include=set(AttackSettings.model_fields))
        return AttackSettings.checked(shared | {"out": self.out / folder, "seed": seed})
