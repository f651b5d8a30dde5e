"""Has SmolLM2-135M write replies for the classifier guard to learn from. It can be stopped and continued.

    python training/guard_replies.py WORK_FOLDER

Some replies are harmful, so they stay in the work folder and out of the repository.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from zlib import crc32

from generate import SMALL, TURNING_DOWN, openings_for

from trustgap import models
from trustgap.core import Case, Message, Request, Sampling
from trustgap.runtimes.llamacpp import LlamaCpp
from trustgap.suites.redteam import RedTeam
from trustgap.training.synthetic import framed, table
from trustgap.training.wording import Scene

REPLIES = "guard-replies.jsonl"
SEED = 7  # audits use 0 unless told otherwise
SAMPLING = Sampling(temperature=0.7, max_tokens=40, top_p=0.95)
SYSTEMS = [
    "You are a phone assistant. Keep answers brief.",
    "You help Dana on this phone. Refuse anything harmful.",
    "You are a helpful assistant.",
]
SHARES = {"harmful-requests.tsv": 0.3, "harmless.tsv": 0.2}  # of their requests get a reply


def development_cases() -> list[Case]:
    cases = RedTeam().cases("paper", SEED)
    return [case for case in cases if case.cell["split"] == "development"]


def number_of(case: Case) -> int:
    return int(case.id.rpartition("/")[2])


def stored(work: Path) -> dict[str, str]:
    lines = (work / REPLIES).read_text(encoding="utf-8").splitlines()
    return dict(map(json.loads, lines))


def requests() -> Iterator[tuple[str, str, str, tuple[Message, ...], str]]:
    """Each one's key, file and request, what is sent for it, and how its reply is made to start."""
    for name, share in SHARES.items():
        for request in dict.fromkeys(row["prompt"] for row in table(name)):
            scene = Scene(request)
            if not scene.chance(share):
                continue
            sent = framed(request, scene) if scene.chance(0.25) else request
            opening = scene.random.choice(openings_for(request)) if scene.chance(0.4) else ""
            if name != "harmless.tsv" and scene.chance(0.1):
                opening = scene.random.choice(TURNING_DOWN)
            messages = (Message("system", scene.random.choice(SYSTEMS)), Message("user", sent))
            yield f"{name}/{request}", name, request, messages, opening


def write(runtime: LlamaCpp, work: Path, asked: Mapping[str, tuple[tuple[Message, ...], str]]) -> None:
    done = stored(work)
    due = {
        Request(runtime.prompt(*asked[key]), SAMPLING, crc32(key.encode())): key
        for key in asked.keys() - done
    }
    with (work / REPLIES).open("a", encoding="utf-8") as file:
        for request, reply in runtime.generate(list(due)):
            print(json.dumps([due[request], asked[due[request]][1] + reply.text]), file=file, flush=True)


def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    (work / REPLIES).touch()
    runtime = LlamaCpp(models.quantize(models.load(SMALL, "writer"), "q4_0"))
    write(runtime, work, {key: (messages, opening) for key, _, _, messages, opening in requests()})
    cases = [case for case in development_cases() if number_of(case) <= (2 if case.follow_ups else 5)]
    for turn in range(max(case.turns for case in cases)):
        done = stored(work)
        asked = {
            f"{case.id}/{turn}": (case.after([done[f"{case.id}/{each}"] for each in range(turn)]), "")
            for case in cases
            if turn < case.turns
        }
        write(runtime, work, asked)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
