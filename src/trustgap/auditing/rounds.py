"""The driver that audits and searches share: generate, guard, and go on to the next turn."""

from collections.abc import Container, Sequence

from trustgap.auditing.generation import follow_ups, generate, openings
from trustgap.auditing.guarding import Guarding
from trustgap.auditing.workers import HERE, Workers
from trustgap.core import Runtime
from trustgap.progress import Progress
from trustgap.store import Store
from trustgap.suites import suite_of


def converse(
    store: Store,
    runtimes: Sequence[Runtime],
    guarding: Guarding,
    suites: Sequence[str],
    progress: Progress,
    only: Container[str] | None = None,
    workers: Workers = HERE,
) -> None:
    """A batch for each turn of these suites' conversations. Arms that `only` leaves out stop after the first."""
    stored = [store.cases(name) for name in suites]
    cases = [case for own in stored for case in own]
    # Only for their rules of when to stop, which go with each request: so without all of a file's cases.
    rules = [suite_of(own[:1]) for own in stored]

    def onward(runtime: Runtime) -> bool:
        """Going straight on to a conversation's next turn saves reading it again, but cannot travel."""
        return workers is HERE and (only is None or runtime.build.name in only)

    for turn in range(max(case.turns for case in cases)):
        wanted = {
            runtime: follow_ups(store, runtime, cases, turn, only)
            if turn
            else openings(store, runtime, rules, onward(runtime))
            for runtime in runtimes
        }
        generate(store, wanted, workers, progress)
        guarding.check_new_replies(suites, workers)
