"""An audit's settings, written once for the command line, audit.toml and Python."""

import math
import re
import reprlib
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from trustgap.core import Preset
from trustgap.errors import TrustgapError
from trustgap.guards.guardrail import TIMEOUT
from trustgap.inputs import MAX_PATH, exists, expanded, read_text
from trustgap.models.kinds import QUANTIZATIONS

CONTROL, ALONE = "same", "none"
DEVICE_WORDS = frozenset({CONTROL, ALONE, *QUANTIZATIONS})  # never taken for a path
APP = ("system_prompt", "temperature", "top_k", "top_p", "max_tokens")
MAX_NAMES = 1000  # in a list
_FILE_NAME = re.compile(r"\S+\.\w+|\S*\w/\S+|.*\.(?:txt|md)")
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 200


def listed(value: object) -> object:
    """One name as a list of it, and a table as its KEY=VALUE entries."""
    if isinstance(value, Mapping):
        return list(_entries(value))
    return [value] if isinstance(value, str | Path) else value


def _entries(table: Mapping[str, object]) -> Iterator[str]:
    for key, item in table.items():
        if isinstance(item, Mapping):  # TOML nests a key that has a dot
            yield from (f"{key}.{entry}" for entry in _entries(item))
        else:
            yield f"{key}={item}"


Name = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value), Field(min_length=1)
]
Names = Annotated[list[Name], Field(max_length=MAX_NAMES), BeforeValidator(listed)]


class Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _plausible(cls, value: object, info: ValidationInfo) -> object:
        """Refuses what pydantic would let through."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("it is no switch")  # and would count as 1
        if isinstance(value, int) and value.bit_length() > 256:
            raise ValueError("it is too large")
        if any("\0" in str(item) for item in (value if isinstance(value, list) else [value])):
            raise ValueError("it has a NUL character")
        return value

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

        named = sorted(map(question_and_model, self.judge), key=lambda pair: bool(pair[0]))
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
    JSON, JSON Lines, xlsx or Python). Default: the five built-in ones. With --corpus, memorization runs that suite
    alone."""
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
    """A ceiling on the shipped build, as SUITE.METRIC=RATE, such as privacy.leakage=10%. Exposure's is in bits."""
    waive: Names = []
    """A metric for the gate to pass over, as SUITE.METRIC=REASON. The sign-off page gives the reason."""

    @classmethod
    def stored(cls, options: Mapping[str, Any]) -> Self:
        """A run's. One from 0.5.0 or before may have a ceiling of 1, which meant 100%."""
        ceilings = [
            f"{text.partition('=')[0]}=100%" if _is_bare_one(text) else text
            for text in options.get("max", [])
        ]
        return cls.checked({**options, **({"max": ceilings} if ceilings else {})})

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
            elif _is_bare_one(text):
                raise TrustgapError(
                    f"The ceiling {text!r} may mean 1% or 100%, which nothing exceeds; "
                    f"write {name}=1% or {name}=100%."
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


def _is_bare_one(ceiling: str) -> bool:
    name, _, rate = ceiling.partition("=")
    try:
        return float(rate) == 1 and not name.strip().lower().endswith(".exposure")  # which is in bits
    except ValueError:
        return False


def explained(invalid: ValidationError, known: Iterable[str] = ()) -> TrustgapError:
    error = invalid.errors()[0]
    name = error["loc"][0]
    if error["type"] == "extra_forbidden":
        return TrustgapError(f"There is no setting {_SHORT.repr(name)}; choose from {', '.join(known)}.")
    cause = error["msg"].removeprefix("Value error, ").replace("Input", "it")
    return TrustgapError(f"The setting {name} cannot be {_SHORT.repr(error['input'])}: {cause}.")


def short_name(source: str) -> str:
    """For an arm or a folder."""
    if url := re.fullmatch(r"(?i)https?://(?:[^/#]*@)?([^/#?]*)[^#]*#?(.*)", source):
        return re.sub(r"[^\w.-]+", "-", Path(url[2]).name.removesuffix(".gguf") or url[1])
    if prefixed := re.fullmatch(r"(?i)((?:(?:hf|onnx|ollama|python):)+)(.+)", source):
        name = short_name(prefixed[2]).replace(".py:", ":")
        return re.sub(r"[^\w.-]+", "-", prefixed[1].lower().replace(":", "-") + name)
    return (
        Path(source).resolve().name.removesuffix(".gguf")
        if source in (".", "..")
        else Path(source).name.removesuffix(".gguf")
    )


def question_and_model(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\w+)\s*=\s*(.*)", text)
    return (match[1].lower(), match[2]) if match else ("", text)


def is_file_name(text: str) -> bool:
    """By its looks, so that a mistyped one is not sent as a system prompt."""
    return len(text) <= MAX_PATH and bool(_FILE_NAME.fullmatch(text))


def _text_or_file(value: str) -> str:
    is_file = exists(path := expanded(value)) or is_file_name(value)
    if text := (read_text(path, "The system prompt") if is_file else value).strip():
        return text
    raise TrustgapError(f"The system prompt {value!r} is empty; write one, or leave the setting out.")
