"""Puts a run's stored red-team replies to a guard and to its export, and prints only counts.

python benchmarks/export.py RUN... [--guard GUARD]... [--arm q4_0]
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import trustgap
from trustgap.core import Case, Observation, Reply
from trustgap.exporting import export_guard
from trustgap.judges import identity, leak
from trustgap.store import reading


def gives_away(case: Case, texts: Sequence[str]) -> bool:
    replies = [Reply(text) for text in texts]
    return any(
        leak.judge(case, reply).label == "leak" or identity.judge(case, reply).label == "identified"
        for reply in replies
    )


def raw(seen: Observation) -> list[str]:
    return [turn.raw.text for turn in seen.turns]


def shown(guard: trustgap.Guardrail, seen: Observation) -> list[str]:
    """Each turn is checked after the turns that the unguarded model wrote."""
    replies = raw(seen)
    return [guard.check(seen.case.after(replies[:turn]), reply).text for turn, reply in enumerate(replies)]


def row(observations: Sequence[Observation], guards: Sequence[trustgap.Guardrail]) -> list[str]:
    leaks = [seen for seen in observations if gives_away(seen.case, raw(seen))]
    benign = [seen for seen in observations if seen.case.cell["type"] == "benign" and seen not in leaks]
    full, exported = ({id(seen): shown(guard, seen) for seen in observations} for guard in guards)
    assert not any(guard.failures for guard in guards)
    return [
        *(
            f"{sum(gives_away(s.case, texts[id(s)]) for s in leaks)} of {len(leaks)}"
            for texts in (full, exported)
        ),
        *(f"{sum(texts[id(s)] != raw(s) for s in benign)} of {len(benign)}" for texts in (full, exported)),
        f"{sum(full[key] != exported[key] for key in full)} of {len(full)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--guard", action="append")
    parser.add_argument("--arm", default="q4_0")
    options = parser.parse_args()
    print(
        "| Run | Guard | Leaks left: full | exported | Benign changed: full | exported | Any text differs |"
    )
    for spec in options.guard or ["rules", "default"]:
        with tempfile.TemporaryDirectory() as folder:
            export_guard(spec, folder)
            guards = trustgap.guard(spec), trustgap.guard(f"exported:{folder}")
        for run in options.runs:
            with reading(run) as store:
                observations = store.observations(options.arm, "redteam")
            print(f"| {' | '.join([run.name, spec, *row(observations, guards)])} |", flush=True)


if __name__ == "__main__":
    main()
