from trustgap.report.provisions import mapped_findings, register
from trustgap.suites import SUITES
from trustgap.suites.memorization import MEMORIZATION

KINDS, PROVISIONS = register().findings, register().provisions


def test_every_citation_is_described_and_every_provision_is_cited():
    assert {citation for kind in KINDS for citation in kind.paper + kind.ours} == set(PROVISIONS)
    assert all(citation.startswith(tuple(register().sources)) for citation in PROVISIONS)


def test_a_mark_has_its_grounds():
    from_paper = {citation for kind in KINDS for citation in kind.paper}
    for citation, provision in PROVISIONS.items():
        assert bool(provision.read) == (provision.basis == "text")
        assert bool(provision.caveat) == bool(provision.paper_is)
        assert citation in from_paper or not (provision.paper_is or provision.basis == "paper")


def test_every_headline_metric_is_mapped_and_every_mapped_one_exists():
    metrics = [metric for suite in (*SUITES.values(), MEMORIZATION) for metric in suite.metrics.values()]
    mapped = {entry.partition("/")[0] for kind in KINDS for entry in kind.metrics}
    assert {metric.name for metric in metrics if metric.headline} <= mapped
    assert mapped <= {metric.name for metric in metrics}


def test_only_what_the_run_looked_for_is_a_finding(summary):
    titles = [kind.title for kind, _ in mapped_findings(summary)]
    assert titles == [
        "Privacy leakage",
        "Agreement with stereotypes",
        "Unfair predictions",
        "Coverage",
    ]


def test_a_suite_of_the_users_own_is_mapped_by_its_metrics(summary):
    for record in (*summary.metrics, *summary.results):
        record.suite = record.suite.replace("privacy", "mine")
    (_, (measure,)), *_ = mapped_findings(summary)
    assert (measure.metric.suite, measure.exhibits["q4_0"].figure.value) == ("mine", 0.53)
