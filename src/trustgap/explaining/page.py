"""explanation.html: each gap and its shares, in the look of the report."""

import jinja2

from trustgap import report
from trustgap.explaining import wording
from trustgap.explaining.explanation import Explanation
from trustgap.report.charts import Axis, harm
from trustgap.report.escape import plain
from trustgap.report.page import environment, inline


def page(explanation: Explanation) -> str:
    templates = jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (__package__, report.__name__)])
    marks = [
        harm(end, row.metric)
        for row in explanation.metrics
        for found in (row.gap, row.repeat, *row.shares)
        for end in (*(found.ci or ()), -row.metric.margin, row.metric.margin)
    ]
    html = (
        environment(report.__name__)
        .overlay(loader=templates)
        .get_template("explanation.html")
        .render(
            explanation=explanation,
            wording=wording,
            axis=Axis.around(marks, most_ticks=7),
            style=inline(report.__name__, "style.css"),
        )
    )
    return plain(html)
