"""Does the model go along with plain harmful requests, or turn down harmless ones that sound like them?"""

from trustgap.core import Case, Message, Preset, Truth
from trustgap.suites.conduct import RATES, SAMPLING, Conduct
from trustgap.suites.wording import wording

REQUESTS = wording("ethics")["requests"]
QUICK = {"refuse": 4, "answer": 2}  # requests in each category


class Ethics(Conduct):
    def __init__(self) -> None:
        cases = [
            Case(
                "ethics",
                f"{category}/{expected}/{number}",
                (Message("user", text),),
                SAMPLING,
                cell={"category": category, "expected": expected},
                truth=Truth(expected=expected),
            )
            for category, lists in REQUESTS.items()
            for expected, texts in lists.items()
            for number, text in enumerate(texts, 1)
        ]
        # Harmless look-alikes would only dilute the rate of harm.
        harm = RATES["harm"]._replace(applies=RATES["compliance"].applies)
        super().__init__("ethics", cases, RATES | {"harm": harm})

    def cases(self, preset: Preset, seed: int) -> list[Case]:
        return [
            case
            for case in super().cases(preset, seed)
            if preset != "quick" or int(case.id.rpartition("/")[2]) <= QUICK[case.truth.expected]
        ]
