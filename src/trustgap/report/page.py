"""The HTML report: one file that runs no script and asks the network for nothing."""

import base64
import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from trustgap.core import UNUSABLE
from trustgap.escape import plain
from trustgap.report import builds, charts, figures, guarding, provisions, scatter
from trustgap.report.rows import (
    SHAREABLE,
    agreement_table,
    ceiling_rows,
    describe_waiver,
    has_corpus,
    headline_rows,
    in_bits,
    review_progress,
    shown_rows,
)
from trustgap.summary import Flip, Summary


def page(summary: Summary, flips: Sequence[Flip]) -> str:
    return styled(
        __package__,
        "page.html",
        summary=summary,
        flips=flips,
        rows=shown_rows(summary),
        headlines=headline_rows(summary),
        standings=guarding.standings(summary),
        ceilings=ceiling_rows(summary),
        suites=list(dict.fromkeys(metric.suite for metric in summary.metrics)),
        arms={arm.name: arm for arm in summary.arms},
    )


def styled(package: str, template: str, **context: object) -> str:
    """A package's template, which may use the report's own, and has the report's look unless given a `style`."""
    found = _environment(package).get_template(template)
    return plain(found.render({"style": inline(__package__, "style.css")} | context))


def inline(package: str, name: str) -> dict[str, Markup]:
    """A style sheet or script, with the source by which a page's policy allows it and nothing else."""
    text = (files(package) / "templates" / name).read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "source": Markup(f"sha256-{digest}")}


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        charts=charts,
        guarding=guarding,
        provisions=provisions,
        scatter=scatter,
        UNUSABLE=UNUSABLE,
        SHAREABLE=SHAREABLE,
    )
    environment.filters.update(
        percent=figures.percent,
        points=figures.points,
        level=figures.level,
        level_range=figures.level_range,
        change=figures.change,
        change_range=figures.change_range,
        corrected=figures.corrected,
        agreement_table=agreement_table,
        review_progress=review_progress,
        p_value=figures.p_value,
        number=figures.count,
        duration=figures.duration,
        index=figures.index,
        milliseconds=figures.milliseconds,
        megabytes=figures.megabytes,
        file_size=figures.file_size,
        pace=figures.pace,
        inabilities=builds.inabilities,
        yes_or_no=figures.yes_or_no,
        describe_waiver=describe_waiver,
        has_corpus=has_corpus,
        in_bits=in_bits,
        histogram=charts.histogram,
        minus=lambda figure: figure.replace("-", "−"),
        setting=lambda value: (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        ),
    )
    return environment
