import sys
from typing import Annotated

from cyclopts import Parameter

from trustgap.cli import lazy
from trustgap.escape import plain


def attack(
    model: str,
    /,
    *,
    settings: Annotated["lazy.AttackSettings | None", Parameter(name="*")] = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Search for attacks that get past a model and its guard, and write them as a suite.

    Parameters
    ----------
    model
        A Hugging Face id, a model folder or a GGUF file.
    as_json
        Print summary.json.
    """
    from trustgap.attacking.searching import attack_model
    from trustgap.progress import Progress

    settings = settings or lazy.AttackSettings()
    search = attack_model(model, settings, Progress())
    if as_json:
        sys.stdout.write(search.report("json"))
        return
    summary = search.summary
    print(plain(summary.sentence))
    for each in summary.attacks:
        counts = f"{each.successes} of {each.samples}, plainly {each.plain_successes} of {each.plain_samples}"
        print(plain(f"  {each.id}: {' and '.join(each.violations)} in {counts}"))
    if summary.suite:
        # The app's system prompt may hold the secrets, and one sample would miss most attacks.
        audit = settings.for_audit(suite=summary.suite, preset="full")
        print(plain(f"Test against them with: {audit.command(model)}"))
    print(plain(f"Report: {search.folder / 'report.html'}"))
