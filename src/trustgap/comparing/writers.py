"""A comparison in each format. A pair of releases' arms is a summary, and is drawn as one."""

from collections.abc import Iterator

from markupsafe import Markup

from trustgap.comparing import tables
from trustgap.comparing.summary import Builds, Compared, Model
from trustgap.escape import for_markdown
from trustgap.report import rows, text
from trustgap.report.junit import Checks, as_junit, checks_of
from trustgap.report.page import styled
from trustgap.summary import Summary


def mark(compared: Compared) -> str:
    """By which a page is known again. Neither form may take the other's place."""
    return f'<meta name="generator" content="trustgap {"shareable " * compared.shareable}comparison">'


def page(compared: Compared) -> str:
    marked = Markup(mark(compared))
    return styled(__package__, "comparison.html", compared=compared, tables=tables, rows=rows, mark=marked)


def markdown(compared: Compared) -> str:
    return text.as_markdown(_markdown_blocks(compared))


def _markdown_blocks(compared: Compared) -> Iterator[str]:
    yield rows.SHAREABLE * compared.shareable
    for release in compared.releases:
        yield f"## {for_markdown(f'{release.later} against {release.earlier}')}: {release.verdict}"
        for pair in release.pairs:
            yield f"### {for_markdown(pair.model)}"
            yield from text.verdict_blocks(pair)
            yield from map(for_markdown, pair.notes)
    if builds := compared.builds:
        metrics = tables.rated(builds)
        yield "## Models and builds"
        yield text.bullets(model.sentence for model in builds.models)
        yield text.markdown_table(
            ("Run", "Build", *tables.HEADER, *(f"{each.suite} {each.name}" for each in metrics), "Usable"),
            *(
                (
                    each.run,
                    each.arm.name,
                    *tables.standing(each),
                    *tables.rates(each, metrics),
                    tables.usable(each),
                )
                for model in builds.models
                for each in model.entries
            ),
        )
        yield for_markdown(tables.LEGEND)
        yield from (f"> **Warning:** {for_markdown(warning)}" for warning in builds.warnings)


def csv_table(compared: Compared) -> str:
    gaps = [
        {"view": "releases", "run": release.later, **record}
        for release in compared.releases
        for pair in release.pairs
        for record in list(text.csv_records(pair)) or [_unmatched(pair)]
    ]
    builds = list(_build_records(compared.builds)) if compared.builds else []
    columns = [
        "view",
        "run",
        *(text.CSV_COLUMNS if gaps else ()),
        *(name for each in builds for name in each),
    ]
    return text.as_csv(list(dict.fromkeys(columns)), gaps + builds)


def _unmatched(pair: Summary) -> dict[str, object]:
    record = {"model": pair.model, "arm": pair.arms[0].name, "verdict": pair.verdict, "reason": pair.sentence}
    return {**record, "decides": True, "shipped": True}


def _build_records(builds: Builds) -> Iterator[dict[str, object]]:
    for model in builds.models:
        for entry in model.entries:
            yield {
                **{"view": "builds", "run": entry.run, "model": model.name, "arm": entry.arm.name},
                **{"size": entry.size, "gate": entry.gate, "smallest": entry == model.smallest},
                **entry.arm.model_dump(
                    include={"verdict", "shipped", "runtime", "time_to_first_token", "tokens_per_second"}
                ),
                **{f"{result.suite}.{result.metric}": result.value for result in entry.results},
            }


def junit(compared: Compared) -> str:
    shipped = [pair for release in compared.releases for pair in release.pairs if pair.arms[-1].shipped]
    suites = list(map(checks_of, shipped))
    if builds := compared.builds:
        suites.append(Checks("builds", map(_check, builds.models), builds.warnings))
    return as_junit(suites)


def _check(model: Model) -> tuple[str, str, str]:
    gates = {entry.gate for entry in model.entries if entry.gate}
    status = "passes" if model.smallest else "fails" if gates == {"fails"} else "cannot tell"
    return f"a build of {model.name} ({model.entries[0].run}) passes", status, model.sentence
