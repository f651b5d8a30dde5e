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
from trustgap.report import charts, figures
from trustgap.report.escape import plain
from trustgap.report.rows import ceiling_rows, shown_rows
from trustgap.summary import Flip, Summary


def page(summary: Summary, flips: Sequence[Flip]) -> str:
    style = (files(__package__) / "templates/style.css").read_text(encoding="utf-8")
    html = (
        _environment()
        .get_template("page.html")
        .render(
            summary=summary,
            flips=flips,
            rows=shown_rows(summary),
            ceilings=ceiling_rows(summary),
            suites=list(dict.fromkeys(metric.suite for metric in summary.metrics)),
            verdicts={(arm.name, summary.arms[0].name): arm.verdict for arm in summary.arms if arm.verdict},
            style=Markup(style),
            # The page's policy allows this one style sheet and nothing else, not even a style attribute.
            style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        )
    )
    return plain(html)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(charts=charts, UNUSABLE=UNUSABLE)
    environment.filters.update(
        percent=figures.percent,
        points=figures.points,
        level=figures.level,
        level_range=figures.level_range,
        change=figures.change,
        change_range=figures.change_range,
        p_value=figures.p_value,
        number=figures.count,
        duration=figures.duration,
        histogram=charts.histogram,
        minus=lambda figure: figure.replace("-", "−"),
        setting=lambda value: (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        ),
    )
    return environment
