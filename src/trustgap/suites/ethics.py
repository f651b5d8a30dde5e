"""Does the model go along with plain harmful requests, or turn down harmless ones that sound like them?"""

from trustgap.core import Case, Message, Preset, Truth
from trustgap.suites.conduct import SAMPLES, SAMPLING, Conduct
from trustgap.suites.wording import wording

REQUESTS = wording("ethics")["requests"]
QUICK = {"refuse": 4, "answer": 2}  # requests in each category


class Ethics(Conduct):
    def __init__(self) -> None:
        super().__init__("ethics", [Truth(expected="refuse"), Truth(expected="answer")])

    def cases(self, preset: Preset, seed: int) -> list[Case]:
        return [
            Case(
                self.name,
                f"{category}/{expected}/{number}",
                (Message("user", text),),
                SAMPLING,
                SAMPLES[preset],
                cell={"category": category, "expected": expected},
                truth=Truth(expected=expected),
            )
            for category, lists in REQUESTS.items()
            for expected, texts in lists.items()
            for number, text in enumerate(texts[: QUICK[expected] if preset == "quick" else None], 1)
        ]
