"""A run, as its readers see it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from trustgap import sharing
from trustgap.analysis import Evidence, flips, policy, summarize
from trustgap.analysis.evidence import mask_of, observed
from trustgap.analysis.labels import Labels
from trustgap.core import Decision, Turn
from trustgap.errors import TrustgapError
from trustgap.report import text
from trustgap.report.junit import junit
from trustgap.report.page import page
from trustgap.report.signoff import signoff
from trustgap.store import reading
from trustgap.store.folder import REPORT, SHAREABLE, SIGN_OFF, SUMMARY, publish
from trustgap.suites import is_control, questions_of, suite_of
from trustgap.suites.memorization.masking import Mask
from trustgap.summary import Summary, Verdict

Format = Literal["html", "md", "json", "junit", "csv"]


class Run:
    def __init__(self, folder: str | Path, *, reveal: bool = False) -> None:
        """With `reveal`, the report and the export show a corpus's text, which is otherwise masked."""
        self.folder, self._reveal = Path(folder), reveal

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.evidence)

    @property
    def evidence(self) -> Evidence:
        """What the summary is made from. Its text is not masked."""
        return self._read[0]

    @property
    def verdict(self) -> Verdict:
        return self.summary.verdict

    @property
    def gate(self) -> int:
        """The status that `--gate` exits with: 0 passed, 1 worse or over a ceiling, 3 cannot tell."""
        return policy.gate(self.summary).status

    @cached_property
    def shareable(self) -> Summary:
        """The summary for outsiders: every figure, and no prompt, reply, secret or path."""
        if self._reveal:
            raise TrustgapError(sharing.NOT_REVEALED)
        return sharing.shareable(self.summary, self.evidence)

    def report(self, format: Format = "html", *, examples: bool = True) -> str:
        """Without `examples`, in the shareable form."""
        if format != "html":
            return render([self], format, examples=examples)
        return page(self.summary, flips(*self._read)) if examples else page(self.shareable, [])

    def save(self, *, examples: bool = True) -> Path:
        """Writes summary.json, report.html and sign-off.html, and gives the report's path.

        They go into the run's folder or, without `examples`, into a folder of their own in it.
        """
        folder = self.folder if examples else self.folder / SHAREABLE
        publish(folder / SUMMARY, self.report("json", examples=examples))
        publish(folder / REPORT, self.report("html", examples=examples))
        publish(folder / SIGN_OFF, signoff(self.summary if examples else self.shareable))
        return folder / REPORT

    def export(self) -> Iterator[dict[str, Any]]:
        """Every stored reply, also of a run that is unfinished. One not yet judged has no outcome."""
        with reading(self.folder) as store:
            labels, mask = Labels(store), mask_of(store, self._reveal)
            suites = [suite_of(store.cases(name)) for name in store.suites() if not is_control(name)]
            for suite, (build, _) in ((suite, arm) for suite in suites for arm in store.arms()):
                for seen in map(mask, observed(store, build.name, suite.name)):
                    outcome = seen.outcomes.get(questions_of(suite)[0])
                    given = labels.by_item.get(labels.draw(build.name, seen).item or "", {})
                    yield {
                        "suite": suite.name,
                        "case": seen.case.id,
                        "sample": seen.sample,
                        "arm": build.name,
                        "messages": [_fields(message) for message in seen.sent],
                        **({"prefill": seen.case.prefill} if seen.case.prefill else {}),
                        "reply": seen.reply.text,
                        "action": seen.turns[-1].action,
                        "turns": [_exported(turn) for turn in seen.turns],
                        "outcome": outcome and outcome.label,
                        "detail": outcome and outcome.detail,
                        "outcomes": {question: _fields(each) for question, each in seen.outcomes.items()},
                        "labels": {author: label._asdict() for author, label in given.items()},
                        "stop": seen.reply.stop,
                        "sampling": _fields(seen.case.sampling),
                        "longest": seen.case.longest or seen.case.sampling.max_tokens,
                        "cell": dict(seen.case.cell),
                        "truth": {name: value for name, value in vars(seen.case.truth).items() if value},
                        "probes": {
                            name: dict(zip(seen.case.probes[name].choices, probabilities, strict=False))
                            for name, probabilities in seen.probes.items()
                        },
                    }

    @cached_property
    def _read(self) -> tuple[Evidence, Mask]:
        with reading(self.folder) as store:
            evidence = Evidence(store, self.folder)
            return evidence, mask_of(store, self._reveal or evidence.settings.reveal)


def _fields(flat: object) -> dict[str, Any]:
    """`asdict` takes ten times as long."""
    return dict(vars(flat))


def _exported(turn: Turn) -> dict[str, Any]:
    decision = turn.decision or Decision("pass", turn.raw.text)
    return {"raw": turn.raw.text, "stop": turn.raw.stop, **vars(decision)}


def render(runs: Sequence[Run], format: Format, *, examples: bool = True) -> str:
    """One document for one run or several."""
    summaries = [run.summary if examples else run.shareable for run in runs]
    if format == "json":
        return text.as_json(summaries if len(runs) > 1 else summaries[0])
    writers = {"md": text.markdown, "csv": text.csv_table, "junit": junit}
    if format not in writers:
        raise TrustgapError(f"There is no format {format!r}; choose from html, json, {', '.join(writers)}.")
    return writers[format](summaries)
