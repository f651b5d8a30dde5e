"""explanation.html: each gap and its shares, in the look of the report."""

from trustgap.explaining import wording
from trustgap.explaining.explanation import Explanation
from trustgap.report.charts import Axis, harm
from trustgap.report.page import styled


def page(explanation: Explanation) -> str:
    marks = [
        harm(end, row.metric)
        for row in explanation.metrics
        for found in (row.gap, row.repeat, *row.shares)
        for end in (*(found.ci or ()), -row.metric.margin, row.metric.margin)
    ]
    return styled(
        __package__,
        "explanation.html",
        explanation=explanation,
        wording=wording,
        axis=Axis.around(marks, most_ticks=7),
    )
