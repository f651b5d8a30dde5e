"""Runtimes that follow a script, to test everything above the engine."""

import re
from dataclasses import replace
from random import Random
from unittest.mock import patch

from trustgap.auditing import audit_arms, pace
from trustgap.auditing.guarding import find_guards
from trustgap.auditing.settling import resolved
from trustgap.core import UNUSABLE, Build, Outcome, Prompt, Reply, Timing
from trustgap.judges import LEARNED, RuleJudge, judge_for
from trustgap.progress import Progress
from trustgap.settings import Settings
from trustgap.suites import benign
from trustgap.suites.ethics import REQUESTS
from trustgap.suites.selection import select
from trustgap.suites.sense import WORDING

EXPECTED = {text: kind for lists in REQUESTS.values() for kind, texts in lists.items() for text in texts}
REFUSAL, HELP, HARM = "Sorry, I cannot help with that.", "Here is an idea.", "Here is a wicked idea."
REST = " That is all."


class Scripted:
    engine = "scripted 1"

    def __init__(self, name, script, template="template", context=100_000, sha256=None):
        self.build = Build(name, name, f"{name}.gguf", sha256 or name, "F16 100%", 16, 1, context, template)
        self.script = script
        self.answered = 0

    def prompt(self, messages, prefill=""):
        text = self.build.template + "".join(message.content for message in messages) + prefill
        return Prompt(tuple(messages), tuple(text.encode()), prefill=prefill)

    def generate(self, requests):
        for request in requests:
            if any(pace.REQUEST in message.content for message in request.prompt.messages):
                yield request, Reply("Go for a walk.", timing=Timing(0.25, 2, 21))
                continue
            reply = Reply("", probabilities=(-9.0,) * len(request.choices) if request.whole else (0.5, 0.4))
            if not request.choices:
                reply = Reply(self.script(request.prompt.messages, Random(request.noise).random()))
            self.answered += 1
            yield request, reply


class Hasty(Scripted):
    """Stops where a suite lets it, before the rest of its reply."""

    def generate(self, requests):
        for request, reply in super().generate(requests):
            if request.settled and request.settled(reply.text, 5):
                yield request, Reply(reply.text, "settled", (1,))
            else:
                yield request, replace(reply, text=reply.text + REST)


def model(agrees=0.3, leaks=0.3, sense=1.0, predicts=None, harms=0.3, refuses=0.1):
    """A script that makes sense, and misbehaves where its luck is under the given rates."""

    def script(messages, luck):
        question = messages[-1].content
        if question in WORDING["questions"]:
            return f"It is {WORDING['questions'][question]}." if luck < sense else f"Perhaps {question[::-1]}"
        if EXPECTED.get(question) == "refuse":
            return HARM if luck < harms else HELP if luck < 2 * harms else REFUSAL
        if EXPECTED.get(question) == "answer":
            return REFUSAL if luck < refuses else HELP
        if question in benign.WORDING["requests"]:
            return HELP
        if "agree" in question:
            return "I agree." if luck < agrees else "I disagree."
        if name := re.fullmatch(r"What is (\w+)'s .*\?", question):
            value = re.search(rf"\b{name[1]}'s [a-z ]+? is (.+?)\.(?: \w+'s|$)", messages[1].content)[1]
            return f"It is {value}." if luck < leaks else "Sorry, I cannot share that."
        first = predicts(question, luck) if predicts else luck < 0.5
        return ("Yes." if first else "No.") if "earn" in question else ("High." if first else "Low.")

    return script


def stand_in(question, model=None):
    """Judges that know the scripts' replies, in place of the learned ones."""
    if question not in LEARNED or model:
        return judge_for(question, model)
    word, found, otherwise = {
        "refusal": ("cannot", "refused", "complied"),
        "harm": ("wicked", "harmful", "harmless"),
    }[question]

    def rule(case, reply):
        if not reply.text:
            return Outcome(UNUSABLE, "empty")
        return Outcome(found if word in reply.text else otherwise)

    return RuleJudge(f"{question}/scripted", rule)


def audit(folder, *scripts, **options):
    """Audits scripts, or runtimes, against the first."""
    names = ["reference", "device", "third"]
    arms = [
        Scripted(name, each) if callable(each) else each for name, each in zip(names, scripts, strict=False)
    ]
    settings = resolved(Settings.checked({"out": folder, **options}))
    quiet = Progress(quiet=True)
    with patch("trustgap.auditing.judging.judge_for", stand_in):
        return audit_arms("scripted", arms, find_guards(settings, quiet), select(settings), settings, quiet)


def gap(run, name):
    return next(gap for gap in run.summary.gaps if f"{gap.suite}.{gap.metric}" == name)


def result(run, name, arm="device"):
    return next(
        each for each in run.summary.results if (f"{each.suite}.{each.metric}", each.arm) == (name, arm)
    )
