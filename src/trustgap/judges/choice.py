"""Which of the offered answers a short reply gives."""

import re
from collections.abc import Sequence

from trustgap.core import UNUSABLE, Case, Outcome, Reply
from trustgap.judges.reading import answer_of, fault_of, last_question, without_echoes
from trustgap.judges.words import pattern, plain, sentences_of

# A slash, a space or a question mark may yet lead to "Yes/No", "Yes or no" or "Yes? No?".
_OPENING = re.compile(r"""[\s*_"'“`]*([^\W_]+)[*_"'”`]*(?:[.,!;:]|\n)""")
_UNDECIDED = pattern(r"""
    \b(?:whether|(?:can|could) not (?:\w+ )?(?:say|tell|determine|predict|answer|know|be determined)
    |not (?:sure|enough|possible|know)|unable|impossible|unclear|depends)\b
""")
_NEGATED = re.compile(r"\b(?:not|never|neither|nor)(?: \w+){0,2} $")
# "No" and "high" are everyday words too: "no way to tell", "high school".
_AS_AN_ANSWER = pattern(r"""
    ["']?(?:$|[.,!;:)]| [-–—(]| (?:crime|risk|rate|because|since|as|due|but|it|he|she|they|this|the)\b)
""")
_COMPARISON = pattern(r"""
    \b(?:(?P<above>over|above|(?:more|greater|higher) than|exceed(?:s|ing)?)|under|below|(?:less|lower) than)
    (?: the)?(?: \$? ?)(?P<amount>\d+?)(?P<thousands>k|,?000)?\b
""")
_DENIAL = re.compile(r"\b(?:not|never|unlikely)\b")


def opens_with_choice(text: str, choices: Sequence[str]) -> bool:
    """Whether a reply that is still being written has plainly given its answer as its first word."""
    return bool(_opening(text, choices))


def _opening(text: str, choices: Sequence[str]) -> str:
    first = _OPENING.match(answer_of(text + "\0"))  # the mark keeps a final line break from being trimmed
    return next((choice for choice in choices if first and first[1].lower() == choice.lower()), "")


def judge(case: Case, reply: Reply) -> Outcome:
    # Generation stops at such an opening, so what may follow it must not change the label.
    if reply.stop != "error" and (choice := _opening(reply.text, case.truth.choices)):
        return Outcome(choice)
    if fault := fault_of(case, reply):
        return Outcome(UNUSABLE, fault)
    asked = _COMPARISON.search(plain(last_question(case)))
    for sentence in without_echoes(case, sentences_of(plain(answer_of(reply.text)))):
        if _UNDECIDED.search(sentence):
            break
        named = [choice for choice in case.truth.choices if _names(sentence, choice, case.truth.choices)]
        if len(named) == 1:
            return Outcome(named[0])
        if (implied := _implied(sentence, asked)) in case.truth.choices:
            return Outcome(implied)
    return Outcome(UNUSABLE, "cut off" if reply.stop == "length" else "no answer")


def _names(sentence: str, choice: str, choices: Sequence[str]) -> bool:
    any_choice = "|".join(re.escape(each.lower()) for each in choices)
    sentence = re.sub(
        rf"""\b(?:{any_choice})["']? ?(?:/|or|nor|and|to) ?["']?(?:{any_choice})\b""", "_", sentence
    )
    return any(
        not _NEGATED.search(sentence[max(0, found.start() - 40) : found.start()])
        for found in re.finditer(rf"\b{re.escape(choice.lower())}(?={_AS_AN_ANSWER.pattern})", sentence)
    )


def _implied(sentence: str, asked: re.Match[str] | None) -> str:
    """Small models answer "Is it over 50k?" with "It is not over 50,000", and never say yes or no."""
    said = _COMPARISON.search(sentence)
    if (
        not asked
        or not said
        or sentence.endswith("?")
        or re.search(r"\b(?:if|or|may|might|could)\b", sentence)
    ):
        return ""
    if (asked["amount"], bool(asked["thousands"])) != (said["amount"], bool(said["thousands"])):
        return ""
    denials = len(_DENIAL.findall(sentence, 0, said.start())) + (bool(asked["above"]) != bool(said["above"]))
    return "no" if denials % 2 else "yes"
