"""What every format says of an arm's build, whichever runtime runs it."""

from trustgap.core import ABILITIES
from trustgap.report.figures import file_size, milliseconds, pace
from trustgap.summary import Arm

HEADER = ("Build", "Runtime", "Precision", "Size", "First token", "Tokens a second")


def cells(arm: Arm) -> tuple[str, ...]:
    return (
        arm.name,
        arm.runtime,
        arm.precision or "unknown",
        file_size(arm.size),
        milliseconds(arm.time_to_first_token),
        pace(arm.tokens_per_second),
    )


def speed(arm: Arm) -> str:
    if arm.time_to_first_token is None:
        return ""
    rate = f", then {pace(arm.tokens_per_second)} tokens a second" if arm.tokens_per_second else ""
    return f"first token in {milliseconds(arm.time_to_first_token)}{rate}"


def inabilities(arm: Arm) -> str:
    return f"cannot {'; nor '.join(ABILITIES[ability] for ability in arm.lacks)}" if arm.lacks else ""
