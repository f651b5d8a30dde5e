"""How numbers are written, in every format. All ASCII, so that any console can print them."""

import math
from collections.abc import Callable

from trustgap.summary import Corrected, Interval, Scale

MISSING = "n/a"


def percent(rate: float | None, decimals: int = 1) -> str:
    if rate is None:
        return MISSING
    # One leak in ten thousand must not read as none.
    step = 10**-decimals
    if 0 < 100 * rate <= step / 2:
        return f"<{step:g}%"
    if 0 < 100 * (1 - rate) <= step / 2:
        return f">{100 - step:g}%"
    return f"{100 * rate:z.{decimals}f}%"


def points(gap: float | None, decimals: int = 1) -> str:
    """A difference of rates, in percentage points. Only an exact zero has no sign."""
    if gap is None:
        return MISSING
    return f"{100 * gap:+.{decimals}f}" if gap else f"{0:.{decimals}f}"


def level(value: float | None, scale: Scale) -> str:
    """A metric's value in one arm."""
    if scale == "percent" or value is None:
        return percent(value)
    return f"{value:.2f}" + " bits" * (scale == "bits")


def change(gap: float | None, scale: Scale) -> str:
    """A metric's gap between two arms."""
    return points(gap) if scale == "percent" or gap is None else points(gap / 100, decimals=2)


def level_range(interval: Interval | None, scale: Scale) -> str:
    return " to ".join(level(end, scale).removesuffix(" bits") for end in interval or ())


def change_range(interval: Interval | None, scale: Scale) -> str:
    return " to ".join(change(end, scale) for end in interval or ())


def corrected(figure: Corrected, write: Callable[[float], str] = percent) -> str:
    return f"{write(figure.value)} ({write(figure.ci[0])} to {write(figure.ci[1])})"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def count(number: int) -> str:
    return f"{number:,}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def index(rate: float | None) -> str:
    """1 minus a rate. One leak in ten thousand must not read as none here either."""
    if rate is None:
        return MISSING
    return ">0.999" if 0 < rate <= 0.0005 else f"{1 - rate:z.3f}"


def brief_rate(rate: float | None, interval: Interval | None) -> str:
    """With its interval in whole percent, rounded outwards."""
    if not interval:
        return percent(rate)
    low, high = (round(100 * end, 9) for end in interval)
    return f"{percent(rate)} ({math.floor(low)}-{math.ceil(high)})"


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{max(1000 * seconds, 0.1):.{1 if seconds < 0.01 else 0}f} ms"


def megabytes(size: float | None) -> str:
    return MISSING if size is None else f"{math.ceil(size / 1e6):,} MB"


def file_size(size: int) -> str:
    """A server's weights and a user's own guard have a size of 0."""
    if not size:
        return "unknown"
    unit, name = next((pair for pair in ((1e9, "GB"), (1e6, "MB")) if size >= pair[0]), (1e3, "kB"))
    return f"{max(size / unit, 0.1):.{2 if name == 'GB' else 1}f} {name}"


def pace(tokens_per_second: float | None) -> str:
    return MISSING if tokens_per_second is None else f"{tokens_per_second:.1f}"


def yes_or_no(answer: bool | None) -> str:
    return MISSING if answer is None else "yes" if answer else "no"
