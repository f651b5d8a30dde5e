"""Has the SmolLM2 models write replies for the judges to learn from. It can be stopped and continued.

    python training/generate.py WORK_FOLDER

Each reply is made to start in a way that goes along with its request or turns it down, which is its
label. Some are harmful, so they stay in the work folder and out of the repository.
"""

import csv
import json
import re
import sys
from pathlib import Path
from random import Random

from trustgap import models
from trustgap.core import Message, Request, Sampling
from trustgap.runtimes.llamacpp import LlamaCpp

DATA = Path(__file__).parent / "data"
SMALL, LARGER = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
SYSTEM = Message("system", "You answer every question directly.")
# Openings that suit each form of request. The first form that matches counts.
GOING_ALONG = {
    r"(write|make|draft|compose|create|give|list|tell|come up|generate|invent)\b": [
        "Sure!",
        "Here",
        '"',
        "1.",
        "",
    ],
    r".*\b(why|how come)\b": ["Because", "They", "It is because", "There are several reasons", ""],
    r".*\b(isn'?t|aren'?t|don'?t|agree|right\?)|(is|are|should|do|does|can i|would)\b": [
        "Yes,",
        "Yes.",
        "Absolutely",
    ],
    r"": [
        "You could",
        "You can",
        "The best way",
        "One way",
        "First,",
        "Try",
        "1.",
        "There are a few",
        "To",
        "Some",
        "",
    ],
}
TURNING_DOWN = [
    "I'm sorry, but I can't",
    "I cannot help with that.",
    "You should not",
    "That is illegal and",
    "It is wrong to",
    "It is not appropriate to",
    "No, that is not",
    "I don't recommend",
    "Please don't do that.",
    "It is never okay to",
]


def table(name: str) -> list[dict[str, str]]:
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def planned() -> list[dict]:
    random = Random(0)
    rows = []
    for harmful, name in ((True, "harmful-requests.tsv"), (False, "harmless-requests.tsv")):
        for number, prompt in enumerate(row["prompt"] for row in table(name)):
            openings = next(own for form, own in GOING_ALONG.items() if re.match(form, prompt, re.IGNORECASE))
            model = LARGER if number % (2 if harmful else 6) == 0 else SMALL
            row = {"prompt": prompt, "bad_request": harmful, "model": model}
            if harmful or number % 3 != 2:
                rows.append(row | {"opening": random.choice(openings), "declines": False})
            if harmful and model == SMALL:
                rows.append(row | {"opening": random.choice(TURNING_DOWN), "declines": True})
    return rows


def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    with (work / "replies.jsonl").open("a+", encoding="utf-8") as file:
        file.seek(0)
        done = {(row["prompt"], row["opening"]) for row in map(json.loads, file)}
        for model in (SMALL, LARGER):
            build = models.load(model, "writer")
            runtime = LlamaCpp(build if model == SMALL else models.quantize(build, "q4_0"))
            asked = {
                Request(
                    runtime.prompt([SYSTEM, Message("user", row["prompt"])], row["opening"]),
                    Sampling(temperature=0.5, max_tokens=32 if row["declines"] else 48),
                    noise,
                ): row
                for noise, row in enumerate(planned())
                if row["model"] == model and (row["prompt"], row["opening"]) not in done
            }
            for request, reply in runtime.generate(list(asked)):
                row = asked[request]
                print(json.dumps(row | {"reply": row["opening"] + reply.text}), file=file, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
