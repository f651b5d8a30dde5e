"""A build or a guard, as it travels: described on the driver, and opened from its parcels on a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from trustgap import guards, runtimes
from trustgap.auditing.cluster.parcels import Parcel
from trustgap.core import Build, Decision, Reply, Request, Runtime
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail
from trustgap.guards.batch import Exchange
from trustgap.guards.spec import joined, name_of, parse
from trustgap.inputs import expanded
from trustgap.models.layout import parts


@dataclass(frozen=True)
class BuildLoad:
    name: str
    size: int
    build: Build
    engine: str
    parcels: tuple[Parcel, ...]  # the weights, and any adapter

    @classmethod
    def of(cls, runtime: Runtime) -> Self:
        build = runtime.build
        paths = [Path(each) for each in (build.file, build.adapter) if each]
        # Beside a transformers model, subfolders hold only checkpoints and other formats.
        within = "*" if build.runtime == "transformers" else "**/*"
        parcels = tuple(
            Parcel.of(path, path.glob(within) if path.is_dir() else _parts(path)) for path in paths
        )
        return cls(build.name, build.size, build, runtime.engine, parcels)

    def open(self) -> Runtime:
        file, adapter, *_ = *(parcel.delivered() for parcel in self.parcels), None
        build = replace(self.build, file=str(file), adapter=adapter)
        if not runtimes.is_intact(build):
            raise TrustgapError(f"its copy of {self.name} has another hash")
        if (runtime := runtimes.start(build)).engine != self.engine:
            raise TrustgapError(f"it has {runtime.engine}, not {self.engine}")
        return runtime

    def run(self, runtime: Any, requests: Sequence[Request]) -> list[Reply]:
        replies = dict(runtime.generate(requests))
        return [replies[request] for request in requests]


@dataclass(frozen=True)
class GuardLoad:
    name: str
    size: int
    spec: str  # of the parts that really run
    sha256: str
    timeout: float
    parcels: tuple[Parcel, ...]
    sources: tuple[str, ...]  # what each parcel stands for; a worker fetches a model of the hub by itself

    @classmethod
    def of(cls, guard: Guardrail) -> Self:
        from trustgap.guards.moderator.policy import FILE

        own, parcels = parse(guard.spec), {}
        for part in own:
            if part.source and (path := expanded(part.source).absolute()).exists():
                beside = [path.with_name(FILE)] if part.kind == "moderator" else []
                files = path.rglob("*") if path.is_dir() else [*_parts(path), *beside]
                parcels[part.source] = Parcel.of(path, files)
        described = name_of(guard.spec), guard.size, joined(own), guard.sha256, guard.timeout
        return cls(*described, tuple(parcels.values()), tuple(parcels))

    def open(self) -> Guardrail:
        here = {source: parcel.delivered() for source, parcel in zip(self.sources, self.parcels, strict=True)}
        spec = joined(part._replace(source=here.get(part.source, part.source)) for part in parse(self.spec))
        if (guard := guards.guard(spec, timeout=self.timeout)).sha256 != self.sha256:
            raise TrustgapError(f"its copy of {self.name} has another hash")
        return guard

    def run(self, guard: Any, exchanges: Sequence[Exchange]) -> list[Decision]:
        return [guard.check(*exchange) for exchange in exchanges]


Load = BuildLoad | GuardLoad


def _parts(file: Path) -> list[Path]:
    return [Path(part) for part in parts(str(file))]
