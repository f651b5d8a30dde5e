"""The few lines that a comparison leaves in the terminal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from trustgap.comparing import tables
from trustgap.comparing.summary import Builds, Compared, Entry, Release
from trustgap.escape import one_line
from trustgap.report.rows import headline_tables
from trustgap.report.terminal import STYLES, gap_table, labelled, literal, remarks_on, spaced

_RATES_ABREAST = 5  # as many as fit in 80 columns
_SAID_ELSEWHERE = ("speed", "holds", "inconclusive")


def overview(compared: Compared) -> RenderableType:
    """The answers come last, where the eye rests."""
    builds, releases = compared.builds, compared.releases
    pairs = [pair for release in releases for pair in release.pairs]
    answers = [pair.sentence for pair in pairs if pair.arms[-1].shipped or pair.verdict == "worse"]
    answers += [model.sentence for model in builds.models] if builds else []
    blocks = [block for release in releases for block in _release(release)]
    blocks += _builds(builds) if builds else []
    return spaced([*blocks, *(literal(answer, "bold") for answer in answers)])


def _release(release: Release) -> Iterator[RenderableType]:
    remarks: dict[str, Text] = {}
    for pair in (pair for pair in release.pairs if pair.arms[-1].shipped):
        for table in headline_tables(pair):
            brief = replace(table, header=("Earlier", "Later", *table.header[2:]))
            yield Group(gap_table(brief, title=pair.model), *(literal(note, "dim") for note in pair.notes))
        remarks |= {text: label for label, text in remarks_on(pair) if label.plain not in _SAID_ELSEWHERE}
    if remarks:
        yield labelled([(label, text) for text, label in remarks.items()])


def _builds(builds: Builds) -> Iterator[RenderableType]:
    yield _table(builds, tables.HEADER, tables.standing)
    metrics = tables.rated(builds)
    header = [*(f"{one_line(each.suite)}\n{each.name.replace('_', ' ')}" for each in metrics), "Usable"]
    for start in range(0, len(header), _RATES_ABREAST):
        cut = slice(start, start + _RATES_ABREAST)
        yield _table(builds, header, lambda entry: [*tables.rates(entry, metrics), tables.usable(entry)], cut)
    if builds.warnings:
        yield labelled([(literal("warning", "yellow"), warning) for warning in builds.warnings])


def _table(
    builds: Builds, header: Sequence[str], cells: Callable[[Entry], Sequence[str]], cut: slice = slice(None)
) -> Table:
    """Arms stand indented under their run, so that only a long name has to fold."""
    entries = [entry for model in builds.models for entry in model.entries]
    lines = [cells(entry)[cut] for entry in entries]
    drawn = Table(box=None, pad_edge=False)
    drawn.add_column(overflow="fold")
    for heading, *column in zip(header[cut], *lines, strict=True):
        drawn.add_column(Text(heading), justify="right", width=max(map(len, [*heading.split(), *column])))
    for place, (entry, line) in enumerate(zip(entries, lines, strict=True)):
        if not place or entry.run != entries[place - 1].run:
            drawn.add_row(literal(entry.run, "bold"))
        drawn.add_row(
            Text(" ") + literal(entry.arm.name), *(literal(cell, STYLES.get(cell, "")) for cell in line)
        )
    return drawn
