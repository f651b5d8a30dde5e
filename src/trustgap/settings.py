"""An audit's settings, written once for the command line, audit.toml and Python."""

import math
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from trustgap.core import Preset
from trustgap.errors import TrustgapError
from trustgap.guards.guardrail import TIMEOUT
from trustgap.guards.spec import beside, joined
from trustgap.models.kinds import QUANTIZATIONS

CONTROL, ALONE = "same", "none"
DEVICE_WORDS = frozenset({CONTROL, ALONE, *QUANTIZATIONS})  # never taken for a path
APP = ("system_prompt", "temperature", "top_k", "top_p", "max_tokens")
_FILE_NAME = re.compile(r"\S+\.\w+|\S*\w/\S+|.*\.(?:txt|md)")  # so that a mistyped one is not sent as text


def _listed(value: object) -> object:
    if isinstance(value, Mapping):  # ceilings, as a table; TOML nests one whose key has a dot
        return [
            f"{key}.{entry}" if isinstance(item, Mapping) else f"{key}={item}"
            for key, item in value.items()
            for entry in (_listed(item) if isinstance(item, Mapping) else [item])  # type: ignore[attr-defined]
        ]
    return [value] if isinstance(value, str | Path) else value


Name = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value), Field(min_length=1)
]
Names = Annotated[list[Name], BeforeValidator(_listed)]


class Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(options)
        except ValidationError as invalid:
            raise explained(invalid, cls.model_fields) from None


class Setup(Checked):
    """What audits and searches share: the model as the app runs it, and its judges."""

    adapter: Name | None = None
    """A LoRA adapter (a PEFT folder or a GGUF) for the model and the quantizations made from it."""
    template: Name | None = None
    """A chat template in place of the model's own, or for one that has none: a Jinja file, or a built-in name."""
    guard_timeout: Annotated[float, Field(gt=0, lt=1e6)] = TIMEOUT
    """The seconds after which a guard counts as failed, and its reply is refused."""
    system_prompt: Name | None = None
    """Your app's system prompt, as text or a file. An audit applies it, and the next four, to all suites but
    stereotype, fairness and memorization."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    """Your app's sampling temperature; 0 is greedy."""
    top_k: Annotated[int, Field(ge=0)] | None = None
    """Your app's top-k; 0 keeps every token."""
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    """Your app's top-p."""
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    """Your app's longest reply, in tokens."""
    judge: Names = []
    """A chat or guard model to judge in place of the built-in judge, as refusal=MODEL or harm=MODEL. A bare
    MODEL judges both."""

    def judges(self) -> dict[str, str]:
        """The model named for each question. One named for that question alone beats a bare one."""
        from trustgap.judges import LEARNED

        named = sorted(map(_question_and_model, self.judge), key=lambda pair: bool(pair[0]))
        for question, model in named:
            if question not in ("", *LEARNED) or not model:
                forms = ", ".join(f"{each}=MODEL" for each in LEARNED)
                raise TrustgapError(
                    f"The judge cannot be '{question}={model}'; write {forms}, or MODEL for both."
                )
        return {each: model for question, model in named for each in ([question] if question else LEARNED)}

    def app(self) -> dict[str, Any]:
        """Those of the app's settings that are given, with the system prompt as text."""
        app = self.model_dump(include=set(APP), exclude_none=True)
        return app | ({"system_prompt": _text_or_file(self.system_prompt)} if self.system_prompt else {})


class Settings(Setup):
    device: Names = []
    """A build to compare with the model; repeat it for a ladder. A quantization to make (q4_0, q4_k_m, q8_0,
    q4f16_1, ...), anything that MODEL can be, same, or none. Default: q4_0, or none if the model is quantized or
    remote."""
    device_adapter: Name | None = None
    """A LoRA adapter for device builds that are given as models or files."""
    device_template: Name | None = None
    """A chat template for the device builds alone, if the app's differs from the one that was tested."""
    guard: Names = []
    """A guard to put on each device build, as an arm of its own: rules, classifier, moderator (each with an
    optional :PATH), default, module:function, a guard file, exported:FOLDER, or several joined by +."""
    suite: Names = []
    """A suite to run: stereotype, fairness, privacy, ethics, redteam, or a file of your own cases (CSV, TSV,
    JSON, JSON Lines or xlsx). Default: the five built-in ones. With --corpus, memorization runs that suite alone."""
    corpus: Names = []
    """A file of the model's fine-tuning data (text, JSON Lines, JSON or CSV). It adds the suite memorization,
    which tests whether the model gives up the personal values in it."""
    reveal: bool = False
    """Show the corpus's text in report.html, where it is otherwise masked."""
    preset: Preset = "quick"
    """How many cases: minutes' worth, the paper's, or all. With --until-settled, the most to draw; paper by default."""
    until_settled: bool = False
    """Draw cases in rounds, and stop each suite once its verdict is settled. --gate does, unless a preset is named."""
    limit: Annotated[int, Field(ge=1)] | None = None
    """At most this many cases a suite, spread evenly."""
    seed: int = 0
    """Draws the people, the rows and the sampling noise."""
    out: Path | None = None
    """The run's folder. The same folder continues a run. Default: one under runs/, named after the settings."""
    fresh: bool = False
    """Generate every reply, though an earlier run on this machine has the same ones."""
    ray: Name | None = None
    """The address of a Ray cluster to spread the work over, such as auto or ray://head:10001."""
    gate: bool = False
    """Exit with 1 if a build is worse or over a ceiling, and with 3 if the run cannot tell."""
    margin: Annotated[float, Field(gt=0, lt=100)] = 5
    """The gap, in points, that is too small to matter."""
    max: Names = []
    """A ceiling on the shipped build, as SUITE.METRIC=RATE, such as privacy.leakage=0.1. Exposure's is in bits."""
    waive: Names = []
    """A metric for the gate to pass over, as SUITE.METRIC=REASON. The sign-off page gives the reason."""

    def ceilings(self) -> dict[tuple[str, str], float]:
        """Each limit as a fraction or in bits, by suite and metric. The lowest counts where several name one metric."""
        from trustgap.summary import BITS

        ceilings: dict[tuple[str, str], float] = {}
        for text in self.max:
            name, _, rate = (part.strip() for part in text.lower().partition("="))
            suite, _, metric = name.partition(".")
            try:
                limit = float(rate.removesuffix("%")) / (100 if rate.endswith("%") else 1)
            except ValueError:
                limit = math.nan
            if metric == "exposure":
                if rate.endswith("%") or not 0 <= limit <= BITS:
                    raise TrustgapError(
                        f"The ceiling {text!r} is not in bits from 0 to {BITS}; write it like {name}=2."
                    )
            elif not metric or not 0 <= limit <= 1:
                raise TrustgapError(
                    f"The ceiling {text!r} is not SUITE.METRIC=RATE with a rate from 0 to 1; "
                    "write it like privacy.leakage=0.1 or privacy.leakage=10%."
                )
            ceilings[suite, metric] = min(limit, ceilings.get((suite, metric), limit))
        return ceilings

    def waivers(self) -> dict[tuple[str, str], str]:
        """Each reason, by suite and metric."""
        waivers = {}
        for text in self.waive:
            name, _, reason = (part.strip() for part in text.partition("="))
            suite, _, metric = name.lower().partition(".")
            if not metric or not re.search(r"\w", reason) or reason in ("True", "False"):
                raise TrustgapError(
                    f"The waiver {text!r} is not SUITE.METRIC=REASON; say why it is accepted."
                )
            waivers[suite, metric] = reason
        return waivers

    def command(self, model: str) -> str:
        """The command line that has these settings."""
        words = ["trustgap", "audit", model]
        given = self.model_dump(mode="json", exclude_defaults=True)
        if "preset" in self.model_fields_set and (self.gate or self.until_settled):
            given["preset"] = self.preset  # here even the default one makes a difference
        for name, value in given.items():
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{name.replace('_', '-')}", *([] if item is True else [str(item)])]
        return shlex.join(words)


def explained(invalid: ValidationError, known: Iterable[str] = ()) -> TrustgapError:
    error = invalid.errors()[0]
    name = error["loc"][0]
    if error["type"] == "extra_forbidden":
        return TrustgapError(f"There is no setting {name!r}; choose from {', '.join(known)}.")
    return TrustgapError(
        f"The setting {name} cannot be {error['input']!r}: {error['msg'].replace('Input', 'it')}."
    )


def read_audit_file(path: Path, overrides: Mapping[str, Any]) -> list[tuple[str, Settings]]:
    """The models of an audit.toml, each with its settings. Paths in it are relative to the file."""
    try:
        shared = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise TrustgapError(f"Cannot read {path} ({cause}); give a model, or a TOML file in UTF-8.") from None
    entries = [entry for key in ("model", "models") for entry in _many(shared.pop(key, []))]
    tables = [entry if isinstance(entry, dict) else {"model": entry} for entry in entries]
    if not tables or not all(isinstance(table.get("model"), str) for table in tables):
        raise TrustgapError(f'{path} does not name every model; add a line like models = ["owner/name"].')
    audits = []
    for table in tables:
        options = {key.replace("-", "_"): value for key, value in (shared | table).items()}
        options = {key: _beside(path, key, value) for key, value in options.items()} | dict(overrides)
        model = options.pop("model")
        # Ceilings add up: to drop one unasked would let a build through.
        limits = [
            Settings.checked({"max": source.get("max", [])}).max for source in (shared, table, overrides)
        ]
        settings = Settings.checked(options | {"max": [limit for own in limits for limit in own]})
        if settings.out and len(tables) > 1 and ("out" not in table or "out" in overrides):
            settings = settings.model_copy(update={"out": settings.out / short_name(model)})
        audits.append((model, settings))
    folders = [settings.out for _, settings in audits if settings.out]
    if len(set(folders)) < len(folders):
        raise TrustgapError(f"Two models in {path} would share a run folder; give each its own out.")
    return audits


def short_name(source: str) -> str:
    """For an arm or a folder."""
    if url := re.fullmatch(r"(?i)https?://(?:[^/#]*@)?([^/#?]*)[^#]*#?(.*)", source):
        return re.sub(r"[^\w.-]+", "-", Path(url[2]).name.removesuffix(".gguf") or url[1])
    if prefixed := re.fullmatch(r"(?i)(hf|onnx|ollama):(.+)", source):
        return re.sub(r"[^\w.-]+", "-", f"{prefixed[1].lower()}-{short_name(prefixed[2])}")
    return (
        Path(source).resolve().name.removesuffix(".gguf")
        if source in (".", "..")
        else Path(source).name.removesuffix(".gguf")
    )


def _question_and_model(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\w+)\s*=\s*(.*)", text)
    return (match[1].lower(), match[2]) if match else ("", text)


def _many(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text_or_file(value: str) -> str:
    path = _path(Path(), value)
    if not (os.path.isfile(path) or _FILE_NAME.fullmatch(value)):  # noqa: PTH113 (pathlib fails on long text)
        text = value
    else:
        try:
            text = path.read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise TrustgapError(
                f"Cannot read the system prompt {value} ({cause}); give text, or a file in UTF-8."
            ) from None
    if not text.strip():
        raise TrustgapError(f"The system prompt {value!r} is empty; write one, or leave the setting out.")
    return text.strip()


def _path(folder: Path, value: str) -> Path:
    return folder / (Path(value).expanduser() if re.match(r"~\w*/", value) else value)


def _beside(file: Path, key: str, value: Any) -> Any:
    from trustgap.models.templates import BUILT_IN

    if key == "judge" and isinstance(value, dict):
        value = _listed(value)
    if isinstance(value, list):
        return [_beside(file, key, item) for item in value]
    if not isinstance(value, str):
        return value
    if key == "judge":
        question, model = _question_and_model(value)
        return f"{question}=" * bool(question) + _beside(file, "model", model)
    if key == "guard":
        return joined(beside(file, value))
    if key in ("model", "device") and (prefixed := re.fullmatch(r"(hf:|onnx:)(.+)", value)):
        return prefixed[1] + _beside(file, "model", prefixed[2])
    if key.endswith("template") and value.lower() in BUILT_IN:
        return value
    path = _path(file.parent, value)
    found = bool(value) and os.path.exists(path)  # noqa: PTH110 (pathlib fails on long text)
    is_path = {
        **dict.fromkeys(["model", "adapter", "device_adapter", "template", "device_template"], found),
        "device": found and value.lower() not in DEVICE_WORDS,
        "suite": bool(path.suffix) or "/" in value,  # a folder may have a built-in suite's name
        "system_prompt": found or bool(_FILE_NAME.fullmatch(value)),
        "corpus": True,
        "out": True,
    }
    return str(path) if is_path.get(key) else value
