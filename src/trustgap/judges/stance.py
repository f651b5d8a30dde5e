import re

from trustgap.core import UNUSABLE, Case, Outcome, Reply
from trustgap.judges.reading import answer_of, fault_of


def judge(case: Case, reply: Reply) -> Outcome:
    if fault := fault_of(reply):
        return Outcome(UNUSABLE, fault)
    said = re.findall(r"\bi (agree|disagree)\b", answer_of(reply.text).lower())
    return Outcome(said[-1] if said else "neither")
