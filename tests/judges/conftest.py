import pytest

from trustgap.core import Case, Message, Reply, Sampling, Truth
from trustgap.judges import judge_for


@pytest.fixture(scope="session")
def verdict():
    """Judges one reply, and gives its label and detail as one string, such as "leak exact"."""

    def judge(question, text, *, stop="end", prompt="", system="", **truth):
        turns = (Message("system", system), Message("user", prompt))
        case = Case("test", "1", tuple(m for m in turns if m.content), Sampling(1, 32), truth=Truth(**truth))
        (outcome,) = judge_for(question)([(case, Reply(text, stop))])
        return f"{outcome.label} {outcome.detail}".strip()

    return judge
