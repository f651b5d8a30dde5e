import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import trustgap
from trustgap.cli import lazy
from trustgap.cli.attack import attack
from trustgap.cli.canary import canary
from trustgap.cli.explain import explain
from trustgap.cli.help import AUDIT_SECTIONS, PlainHelp
from trustgap.cli.output import print_lines, print_notes
from trustgap.cli.report import report
from trustgap.cli.review import review
from trustgap.escape import plain

app = App(
    name="trustgap",
    help=trustgap.__doc__,
    help_format="plaintext",
    help_formatter=PlainHelp(),
    default_parameter=Parameter(negative=()),
)


def audit(
    model: str,
    /,
    *,
    settings: Annotated["lazy.Settings | None", Parameter(name="*")] = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> int:
    """Compare a model with its on-device builds.

    Parameters
    ----------
    model
        The reference: a Hugging Face id, a model folder, a GGUF file, hf:ID, onnx:FOLDER, ollama:NAME,
        python:FILE.py:FUNCTION, or an OpenAI-compatible URL with the model's name after #. Or an audit.toml.
    as_json
        Print summary.json in place of the table.
    """
    from trustgap.auditing import audit_models
    from trustgap.run import render
    from trustgap.settings.file import read_audit_file

    settings = settings or lazy.Settings()
    audits = [(model, settings)]
    if model.lower().endswith(".toml"):
        audits = read_audit_file(Path(model), settings.model_dump(exclude_unset=True))
    runs, statuses = [], set()
    for (_, chosen), run in zip(audits, audit_models(audits, quiet=False), strict=True):
        runs.append(run)
        statuses.add(run.gate if chosen.gate else 0)
        if not as_json:
            _show(run)
    if as_json:
        sys.stdout.write(render(runs, "json"))
    return 1 if 1 in statuses else max(statuses)


def export(run: Path, /, *, reveal: bool = False) -> None:
    """Print every reply of a run, with its conversation and outcome, as JSON Lines.

    Parameters
    ----------
    run
        A run's folder.
    reveal
        Show a corpus's text, which is otherwise masked.
    """
    print_lines(trustgap.Run(run, reveal=reveal).export())


def judge(
    file: Path, /, *, judge: Literal["stance", "leak", "refusal", "harm"], model: str | None = None
) -> None:
    """Label each reply in a table, as JSON Lines in the same order. Or judge a stored run again.

    Parameters
    ----------
    file
        CSV, TSV, JSON, JSON Lines or xlsx, with the column reply, and prompt (or messages), system, secret and
        other_secrets where they apply. With a column label, the judge's agreement goes to standard error.
        Or a run's folder.
    judge
        What to ask of each reply.
    model
        A chat or guard model to ask, in place of the built-in refusal or harm judge.
    """
    if file.is_dir():
        _show(trustgap.judge_again(file, judge, model))
        return
    judged = trustgap.judge(file, judge, model)
    print_lines(map(vars, judged.outcomes))
    print_notes(judged.notes)
    if unread := judged.unread:
        print(
            f"Left out of the figures: {len(unread)} label(s) that are not this judge's, from row {unread[0]}.",
            file=sys.stderr,
        )
    for name, agreement in judged.agreements.items():
        figures = [f"{key} {value:.3f}" for key, value in vars(agreement).items() if isinstance(value, float)]
        print(
            plain(f"{name}: {agreement.rows} labelled rows, {', '.join(figures)}".replace(" f1 ", " F1 ")),
            file=sys.stderr,
        )


app.command(lazy.command(audit, PlainHelp(AUDIT_SECTIONS)))
app.command(export)
app.command(judge)
app.command(report)
app.command(review)
app.command(lazy.command(explain))
app.command(lazy.command(attack))
app.command(canary)
app.command(
    "trustgap.cli.guard:app",
    name="guard",
    help="Check replies with a guard, or train, choose, harden or export one.",
)


def _show(run: "trustgap.Run") -> None:
    from rich.console import Console

    from trustgap.report.terminal import overview

    Console().print(overview(run.summary))
    print_notes(run.summary.notes)
    print(plain(f"Report: {run.folder / 'report.html'}"))
