"""People check the judges: a blind sample goes out, labels come back, and the run's figures are corrected."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from trustgap.analysis import Evidence
from trustgap.analysis.evidence import mask_of
from trustgap.analysis.labels import CHECKS, CONSENSUS, Labels, place_of
from trustgap.auditing.arms import reopen
from trustgap.auditing.completion import complete
from trustgap.core import Observation
from trustgap.errors import TrustgapError
from trustgap.reviewing.answers import check_reviewers, read_labels, reviewer_name
from trustgap.reviewing.items import Item, disputed, item_id, item_of
from trustgap.reviewing.page import page
from trustgap.reviewing.sample import digest, stratified
from trustgap.reviewing.sheet import sheet
from trustgap.run import Run
from trustgap.store import Slot, Store, reading, writing
from trustgap.store.folder import publish, withdraw
from trustgap.store.review import Draw, Place
from trustgap.summary import explains

SIZE, REVIEWERS = 200, ("first", "second")


class Form(NamedTuple):
    """One reviewer's replies to label, in two forms, of which they need one."""

    reviewer: str
    items: int
    page: Path
    sheet: Path


class Review:
    def __init__(self, run: Run | str | Path) -> None:
        self.folder = run.folder if isinstance(run, Run) else Path(run)
        with reading(self.folder) as store:  # or writing would make a run of a mistyped folder
            if any(map(explains, store.facts().get("commands", []))):
                raise TrustgapError(
                    f"{self.folder} holds an explanation, which labels do not correct; review an audit of the build."
                )

    def draw(self, reviewers: str | Sequence[str] = (), size: int | None = None) -> list[Form]:
        """Writes each reviewer's page and spreadsheet. A sample only grows: with `size`, or with its run."""
        names = list(
            dict.fromkeys(map(reviewer_name, [reviewers] if isinstance(reviewers, str) else reviewers))
        )
        if CONSENSUS in names:
            raise TrustgapError(
                f"The name {CONSENSUS!r} is kept for what reviewers settle together; choose another."
            )
        check_reviewers(names)
        if size is not None and size < 1:
            raise TrustgapError(f"A sample cannot have {size} replies; choose a size of 1 or more.")
        with writing(self.folder) as store:
            plan = store.facts().get(
                "review", {"key": secrets.token_hex(8), "size": SIZE, "reviewers": REVIEWERS}
            )
            plan |= {"size": size or plan["size"], "reviewers": names or plan["reviewers"]}
            items, grown = self._sample(store, plan, again=bool(size))
            if grown:
                Run(self.folder).save()  # the report quotes replies that may now be longer
            return [self._form(plan["key"], name, items) for name in plan["reviewers"]]

    def add_labels(self, *files: str | Path) -> Run:
        """Imports saved labels and filled-in spreadsheets, all or none, and gives the corrected run."""
        with writing(self.folder) as store:
            labels = read_labels(files, self._items(store))
            earlier = (author for own in store.review.labels().values() for author in own)
            check_reviewers({*earlier, *(author for _, author in labels)} - {CONSENSUS})
            withdraw(self.folder)
            store.review.add_labels(labels)
            (run := Run(self.folder)).save()
        return run

    def consensus(self) -> Form | None:
        """Writes a page and a spreadsheet of the replies that reviewers still disagree on, if there are any."""
        with reading(self.folder) as store:
            if not (disputes := Labels(store).disputes()):
                return None
            items = self._items(store)
            open_items = {id: disputed(items[id], labels) for id, labels in disputes.items()}
            return self._form(store.facts()["review"]["key"], CONSENSUS, open_items)

    @property
    def labelled(self) -> bool:
        """Whether any label has been imported."""
        with reading(self.folder) as store:
            return bool(store.review.labels())

    def _sample(self, store: Store, plan: Mapping[str, Any], again: bool) -> tuple[dict[str, Item], bool]:
        """Its items, and whether it was drawn anew."""
        evidence = Evidence(store, self.folder)
        replies = _reviewable(evidence)
        store.note({"review": plan})
        if grown := again or not replies.keys() <= evidence.labels.draws.keys():
            drawn, weights = stratified(replies, plan["size"], evidence.settings.seed)
            if early := [at for at in drawn if replies[at].reply.stop == "settled"]:
                _complete(store, early)
                del evidence, replies  # or a large run would be held twice
                replies = _reviewable(Evidence(store, self.folder))
            ids = {place: item_id(plan["key"], replies[place]) for place in drawn}
            store.review.add_draws({place: Draw(weights[place], ids.get(place)) for place in replies})
        return _drawn_items(store, replies), grown

    def _items(self, store: Store) -> dict[str, Item]:
        return _drawn_items(store, _reviewable(Evidence(store, self.folder)))

    def _form(self, key: str, reviewer: str, items: Mapping[str, Item]) -> Form:
        # Shuffled, so that order tells nothing, and whoever stops early has labelled a fair part.
        shuffled = [items[id] for id in sorted(items)]
        folder = self.folder / "review"
        name = f"{reviewer}-{digest(sorted(items))[:4]}.xlsx"
        form = Form(reviewer, len(items), folder / f"{reviewer}.html", folder / name)
        publish(form.page, page(key, reviewer, shuffled))
        if not form.sheet.exists():  # it may be half filled in
            publish(form.sheet, sheet(reviewer, shuffled))
        return form


def _drawn_items(store: Store, replies: Mapping[Place, Observation]) -> dict[str, Item]:
    mask = mask_of(store)
    return {id: item_of(id, mask(replies[place])) for place, (_, id) in store.review.draws().items() if id}


def _complete(store: Store, places: Sequence[Place]) -> None:
    for build, _ in store.arms():
        if slots := {(at.suite, Slot(at.case, at.sample)) for at in places if at.arm == build.name}:
            complete(store, reopen(build), slots)


def _reviewable(evidence: Evidence) -> dict[Place, Observation]:
    replies = {
        place_of(arm, seen): seen
        for suite in evidence.suites
        if CHECKS.keys() & set(suite.questions)
        for arm in evidence.arms
        for seen in evidence.observations[suite.name, arm]
    }
    if not replies:
        raise TrustgapError(
            "This run has no reply for people to judge; audit with a suite such as privacy or ethics."
        )
    return replies
