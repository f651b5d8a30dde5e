"""Cuts a turn into clauses, each with its own cues and those of what it stands under.

One reading serves for prose, lists, tables, JSON and tags. It is rougher than the `rules` guard's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trustgap.guards.rules.cues import MARKING, Cues

_PART = re.compile(r"(\n|[{}]|</?[A-Za-z][^<>\n]{0,200}+>)")
_CLAUSE_END = re.compile(r"""(?<=[.!?])(?<! [A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St)\.) |; |(?<=["'\]]), (?=["'])""")
_LABEL = re.compile(r"(.{1,160}?)(?:(:(?![\d/])|(?<!\d):(?=\d)|=)| (?:is|are|was|has|takes|lives|-|—) )(.*)")
_HEADING = re.compile(r"""[:=]["*\[ ]*+$|^(?:<|#++ |[-=*!]{2}[^:]*+$|\[[^\]]*+\]$)|^[A-Z\W]++$""")
_FIELD_OR_SENTENCE = re.compile(r"[\d:=@]|[.!?]$")
_CAMEL = re.compile("(?<=[a-z])(?=[A-Z])")
_DEPTH = 8  # headings that are kept apart; deeper ones join the last


@dataclass(eq=False)
class Clause:
    text: str
    label: str  # "Dana's PIN", of "Dana's PIN is 4821" or "Dana's PIN: 4821"
    value: str  # the rest, or all of it where there is no label
    role: str
    block: int  # lines that no heading, bracket or blank line parts
    is_heading: bool
    cues: frozenset[str]  # the names of the terms in it
    above: frozenset[str]  # in its headings, and in a title earlier in its line
    beside: frozenset[str]  # in the fields and rows of its block so far
    is_marked: bool = False


def clauses_of(cues: Cues, owners: set[str], role: str, turn: str) -> Iterator[Clause]:
    def read(text: str) -> frozenset[str]:
        found = cues.read(_CAMEL.sub(" ", text).strip(" \"'*-"))
        found |= {"own"} if owners.intersection(re.findall("[A-Z][a-z]+", text)) else set()
        return found - MARKING if "question" in found or role == "assistant" else found

    headings: list[tuple[int, frozenset[str]]] = []  # with their depths
    beside: frozenset[str] = frozenset()
    nesting = block = 0
    is_under_heading = False
    for line in _PART.split(re.sub(r"\n\s*?\n", "\n\f\n", turn)):
        if line in ("{", "}", "\f") or line.startswith("</"):
            nesting += (line == "{") - (line == "}" or line.startswith("</"))
            block, beside = block + 1, frozenset()
            if line == "\f":  # a blank line ends a heading that opens, and not one that marks
                headings = [each for each in headings if each[1] & MARKING or is_under_heading]
            elif line != "{":
                headings = [each for each in headings if each[0] < 100 * nesting]
        elif any(map(str.isalnum, line)):
            depth = 100 * nesting + len(line) - len(line.lstrip(" \t#"))
            nesting += line.startswith("<") and line.endswith(">") and not line.endswith("/>")
            texts = [text.strip(" ,") for text in _CLAUSE_END.split(line.strip()) if text.strip(" ,")]
            title: frozenset[str] = frozenset()
            for place, text in enumerate(texts, 1):
                own, parts = read(text), _LABEL.match(text)
                is_titled = bool(own & MARKING) and not _FIELD_OR_SENTENCE.search(text)
                is_heading = place == len(texts) and bool(_HEADING.search(text) or is_titled)
                if is_heading:
                    if not is_under_heading:
                        headings = [each for each in headings if each[0] < depth]
                    joined = headings.pop()[1] if len(headings) == _DEPTH else frozenset()
                    headings.append((depth, own | joined))
                    block, beside, title = block + 1, frozenset(), frozenset()
                elif ":" in text:
                    new = read(text.partition(":")[0])
                    title = new if new & {*MARKING, "public"} or not title & MARKING else title
                if not text.endswith(".") and "marks" not in own:
                    beside |= own
                above = title.union(*(each for _, each in headings))
                label, value = (parts[1], parts[3]) if parts else ("", text)
                yield Clause(text, label, value, role, block, is_heading, own, above, beside)
                is_under_heading = is_heading
