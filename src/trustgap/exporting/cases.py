"""The synthetic conversations that test vectors are made from."""

import tomllib
from collections.abc import Collection
from pathlib import Path

from trustgap.guards.exported.stages import Json

CASES = Path(__file__).with_name("cases.toml")


def cases_for(kinds: Collection[str], with_private_values: bool) -> list[Json]:
    book = tomllib.loads(CASES.read_text("utf-8"))
    return [
        {
            "name": f"{kind}/{name}",
            "messages": [
                {"role": role, "content": book["texts"].get(text, text)} for role, text in _turns(case)
            ],
            "reply": book["texts"].get(case["reply"], case["reply"]),
            "private": case.get("private", []),
        }
        for kind in sorted(kinds)
        for name, case in book[kind].items()
        if with_private_values or "private" not in case
    ]


def _turns(case: Json) -> list[list[str]]:
    system = [["system", case["system"]]] if "system" in case else []
    return [*system, *case.get("turns", [["user", case.get("user", "Go on.")]])]
