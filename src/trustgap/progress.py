"""Tells the user on standard error what is going on, and how long it has left."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

from rich import progress
from rich.console import Console
from rich.text import Text

from trustgap.escape import plain

LOG_SECONDS = 15  # between lines, where there is no terminal to redraw
SETTLING_SECONDS = 90


class Progress:
    def __init__(self, quiet: bool = False, beside_others: str = "") -> None:
        """Beside others, whose bars would draw over each other, it writes only lines, under the name given."""
        self._name = f"{beside_others}: " if beside_others else ""
        terminal = False if beside_others else None
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, force_terminal=terminal
        )

    def say(self, text: str) -> None:
        self._console.print(plain(self._name + text), soft_wrap=True)

    def doing(self, text: str) -> AbstractContextManager[object]:
        """A spinner that leaves no line behind, so that an error is the only thing printed."""
        return self._console.status(Text(plain(text))) if self._console.is_terminal else nullcontext()

    @contextmanager
    def bar(self, total: float) -> Iterator[Callable[[str, float], None]]:
        """Gives a function to call with what is being done, and how much of the total it finished."""
        columns = [
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[left]}"),
        ]
        live = self._console.is_terminal
        with progress.Progress(*columns, console=self._console, transient=True, disable=not live) as bar:
            task = bar.add_task("Starting", total=total, left="")
            started = logged = time.monotonic()
            done = 0.0

            def advance(doing: str, work: float) -> None:
                nonlocal done, logged
                done += work
                now = time.monotonic()
                seconds = max(0, round((now - started) * (total - done) / done))
                # Replies finish in waves, so the first few say little about the pace.
                known = done > total / 5 or now - started > SETTLING_SECONDS
                left = f"{done / total:.0%}" + (f", about {timedelta(seconds=seconds)} left" if known else "")
                bar.update(task, completed=done, description=plain(doing), left=left)
                if not live and now - logged >= LOG_SECONDS:
                    logged = now
                    self.say(f"{doing}: {left}")

            yield advance
