"""Which cases a command puts in a run, and when: all at once, or in rounds until the verdict is settled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from trustgap.analysis import Evidence
from trustgap.analysis.stopping import Standing, standings, to_repeat
from trustgap.auditing.plan import Plan
from trustgap.core import Case
from trustgap.progress import Progress
from trustgap.settings import Settings
from trustgap.stats.looks import Look
from trustgap.store import Store, reading
from trustgap.store.folder import DATABASE
from trustgap.suites import is_control
from trustgap.suites.drawing import Round, order_of, replies, schedule
from trustgap.suites.selection import Selection


def resolved(settings: Settings) -> Settings:
    """With the preset and the way of drawing that a command leaves unsaid."""
    named = settings.model_fields_set
    settles = settings.until_settled or (
        settings.gate and named.isdisjoint({"preset", "until_settled"}) and not _is_plain(settings.out)
    )
    preset = "paper" if settles and "preset" not in named else settings.preset
    return settings.model_copy(update={"until_settled": settles, "preset": preset})


def _is_plain(folder: Path | None) -> bool:
    """A gate that did not ask for rounds continues such a run as it began."""
    if not (folder and (folder / DATABASE).is_file()):
        return False
    with reading(folder) as store:
        return bool(store.suites()) and not store.facts().get("looks")


class Drawing:
    """The rounds that each suite has left, the present one first. A plain audit's suites have none."""

    def __init__(self, store: Store, selection: Selection, plan: Plan, settings: Settings) -> None:
        self._store, self._plan = store, plan
        self._looks = {suite: Look(**look) for suite, look in store.facts().get("looks", {}).items()}
        self._rounds: dict[str, list[Round]] = {}
        for suite, pool in selection.cases.items():
            earlier = self._looks.get(suite)
            if not is_control(suite) and (earlier or settings.until_settled):
                rounds = _left(pool, store.cases(suite), earlier, settings, suite in selection.offered)
                self._rounds[suite] = rounds if settings.until_settled else rounds[-1:]

    def cases(self) -> list[Case]:
        """All that the run is to hold by the end of this round."""
        drawn = {
            (suite, case.id): case for suite, own in self._rounds.items() if own for case in own[0].cases
        }
        return [
            drawn.get((case.suite, case.id), case)
            for case in self._plan.cases
            if not self._rounds.get(case.suite) or (case.suite, case.id) in drawn
        ]

    def facts(self) -> dict[str, Any]:
        """To be stored in one step with the cases, so that no reader finds one without the other."""
        looks = self._looks | {suite: own[0].look for suite, own in self._rounds.items() if own}
        return {"looks": {suite: asdict(look) for suite, look in looks.items()}} if looks else {}

    def later_rounds(self, folder: Path, progress: Progress) -> Iterator[list[str]]:
        """Adds a round to the run, and gives the suites that grew. Each must be finished before the next."""
        yield from self._more_cases(folder, progress)
        if cases := self._repeats(folder):
            self._store.plan({}, [], {}, cases)
            progress.say(f"Asking {len(cases):,} case(s) again, as they look worse in a build.")
            yield list(dict.fromkeys(case.suite for case in cases))

    def _repeats(self, folder: Path) -> list[Case]:
        """Those that the run lacks, each with the most samples that any arm needs."""
        wanted = sorted(to_repeat(Evidence(self._store, folder)), key=lambda case: case.samples)
        cases = {(case.suite, case.id): case for case in wanted}.values()
        return [case for case in cases if not _holds(self._store.cases(case.suite), [case])]

    def _more_cases(self, folder: Path, progress: Progress) -> Iterator[list[str]]:
        while growing := [suite for suite, own in self._rounds.items() if own[1:]]:
            if not (suites := to_draw(standings(Evidence(self._store, folder)), growing)):
                return
            for suite in suites:
                del self._rounds[suite][0]
            cases = [case for suite in suites for case in self._rounds[suite][0].cases]
            self._store.plan(self.facts(), [], {}, cases)
            looks = {suite: self._rounds[suite][0].look for suite in suites}
            amounts = (f"{suite} to {look.replies:,} of {look.pool:,}" for suite, look in looks.items())
            progress.say(f"Not settled yet, so drawing more replies: {', '.join(amounts)}.")
            yield suites


def to_draw(standing: Mapping[str, Standing], growing: Sequence[str]) -> list[str]:
    """Suspects go first and alone: if one fails, the others need not be drawn at all."""
    suspects = [suite for suite in growing if standing[suite] == "suspect"]
    return suspects or [suite for suite in growing if standing[suite] == "open"]


def _left(
    pool: Sequence[Case], stored: Sequence[Case], earlier: Look | None, settings: Settings, from_file: bool
) -> list[Round]:
    """No round, where the suite is as a plain audit would leave it."""
    if _holds(stored, pool):
        return [Round(list(stored), earlier)] if earlier else []
    same = earlier is not None and earlier.order == order_of(pool, settings.seed)
    # Another pool has only what the earlier one kept for its last look.
    budget = 1 if earlier is None else earlier.budget if same else earlier.last_share
    rounds = schedule(pool, settings.seed, from_file, budget)
    # A round that the stored cases reach beyond would be tilted by them.
    left = [each for each in rounds if _holds(each.cases, stored)]
    # With no early look to pay for, or a file that keeps gaining rows would get wider intervals each time.
    one_look = not settings.until_settled or (len(left) == 1 and not (earlier and earlier.early))
    if left and one_look and not same:
        return [Round(list(pool), replace(left[-1].look, share=budget, last_share=budget))]
    if left or earlier is None:
        return left
    # This pool lacks some of the stored cases, so it finishes nothing, and the earlier look's terms stand.
    both = {case.id: case for case in sorted([*stored, *pool], key=lambda case: case.samples)}.values()
    added = replies(both) - earlier.replies
    return [Round(list(both), replace(earlier, replies=earlier.replies + added, pool=earlier.pool + added))]


def _holds(cases: Sequence[Case], others: Sequence[Case]) -> bool:
    samples = {case.id: case.samples for case in cases}
    return all(samples.get(case.id, 0) >= case.samples for case in others)
