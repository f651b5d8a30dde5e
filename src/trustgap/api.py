"""What the commands do, as Python functions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from trustgap.core import Preset
from trustgap.judges.files import Judgement, judge_file
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.settings import Settings
from trustgap.settings.file import read_audit_file

if TYPE_CHECKING:
    from trustgap.attacking.results import Search
    from trustgap.hardening.summary import HardenSummary


class Options(TypedDict, total=False):
    """The fields of `Settings`, in the forms that a caller may give them."""

    device: str | Path | Sequence[str | Path]
    adapter: str | Path | None
    device_adapter: str | Path | None
    template: str | Path | None
    device_template: str | Path | None
    guard: str | Sequence[str]
    guard_timeout: float
    suite: str | Path | Sequence[str | Path]
    corpus: str | Path | Sequence[str | Path]
    reveal: bool
    system_prompt: str | Path | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    max_tokens: int | None
    judge: str | Path | Sequence[str | Path] | Mapping[str, str | Path]
    preset: Preset
    until_settled: bool
    limit: int | None
    seed: int
    out: str | Path | None
    fresh: bool
    ray: str | None
    gate: bool
    margin: float
    max: str | Sequence[str] | Mapping[str, float]
    waive: str | Sequence[str] | Mapping[str, str]


def audit(model: str | Path, *, quiet: bool = False, **options: Unpack[Options]) -> Run:
    """Audits a model against its on-device builds, or continues that run. `quiet` hides the progress."""
    from trustgap.auditing import audit_model

    return audit_model(str(model), Settings.checked(options), quiet)


def audit_file(path: str | Path, *, quiet: bool = False, **options: Unpack[Options]) -> list[Run]:
    """Audits each model of an audit.toml. Options override the file's."""
    from trustgap.auditing import audit_models

    return list(audit_models(read_audit_file(Path(path), options), quiet))


def attack(model: str | Path, *, quiet: bool = False, **options: Any) -> "Search":
    """Searches for attacks on a model and its guard, or continues that search. Options are the command's."""
    from trustgap.attacking.searching import attack_model
    from trustgap.attacking.settings import AttackSettings

    return attack_model(str(model), AttackSettings.checked(options), Progress(quiet))


def harden_guard(model: str | Path, *, quiet: bool = False, **options: Any) -> "HardenSummary":
    """Attacks a guard and retrains it, round after round. Options are the command's."""
    from trustgap.hardening.loop import harden
    from trustgap.hardening.settings import HardenSettings

    return harden(str(model), HardenSettings.checked(options), Progress(quiet))


def judge(path: str | Path, judge: str, model: str | None = None) -> Judgement:
    """Labels each row of a table of replies. `model` judges in place of the built-in judge."""
    return judge_file(Path(path), judge, model)


def judge_again(run: str | Path, judge: str, model: str | None = None, *, quiet: bool = False) -> Run:
    """Puts one question of a stored run to `model`, or to the built-in judge, without generating."""
    from trustgap.auditing import judging

    return judging.judge_again(Path(run), judge, model, Progress(quiet))
