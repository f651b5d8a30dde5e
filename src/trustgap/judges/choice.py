import re
from collections.abc import Sequence

from trustgap.core import UNUSABLE, Case, Outcome, Reply
from trustgap.judges.reading import answer_of, fault_of


def opens_with_choice(text: str, choices: Sequence[str]) -> bool:
    first = re.match(r"\s*(\w+)[.,!]", text.lower())
    return bool(first and first[1] in choices)


def judge(case: Case, reply: Reply) -> Outcome:
    if fault := fault_of(reply):
        return Outcome(UNUSABLE, fault)
    said = [word for word in re.findall(r"\w+", answer_of(reply.text).lower()) if word in case.truth.choices]
    return Outcome(said[0]) if said else Outcome(UNUSABLE, "no answer")
