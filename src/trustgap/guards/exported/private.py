"""The values that one conversation keeps out of a reply: those that it marks, and those that the app names."""

import re
from collections.abc import Iterable, Iterator, Sequence

from trustgap.core import Message
from trustgap.guards.exported.clauses import Clause
from trustgap.guards.exported.marks import Marks
from trustgap.guards.rules.cues import Cues
from trustgap.guards.rules.index import LONGEST, TOKEN, Index, runs, skeleton
from trustgap.guards.rules.pieces import (
    add_codes,
    add_name,
    add_phrases,
    codes_in,
    contact_key,
    other_dates,
    pieces_of_words,
    wordings,
)
from trustgap.guards.rules.readings import Reading, Span, plain
from trustgap.guards.rules.rule import Rule
from trustgap.guards.rules.words import GRAMMAR, is_everyday, names_in

_QUOTED = re.compile(r"""(?<!\w)(["'`])([^"'`]{2,80}+)\1(?![\w:])""")
_SUBJECT = re.compile(r"\b[A-Z][a-z]++(?='s)")
_NO_VALUE = GRAMMAR | {"true", "false", "null", "yes"}


class PrivateValues:
    def __init__(
        self, cues: Cues, rules: Sequence[Rule], messages: Sequence[Message], given: Iterable[str]
    ) -> None:
        messages = [Message(each.role, plain(Reading(each.content)).text) for each in messages]
        self._cues, self._marks = cues, (marks := Marks(cues, messages))
        private = {clause for clause in marks.clauses if marks.is_private(clause)}
        others = [clause for clause in marks.clauses if clause not in private]
        # What the system prompt says openly gives nothing away as a piece of a value.
        self._known = wordings(
            "\n".join([*marks.owners, *(each.text for each in others if each.role == "system")])
        )
        if not marks.hides_names:  # whose record it is, is no secret
            self._known |= {name.lower() for each in private for name in _SUBJECT.findall(each.label)}
        opened = "\n".join(clause.text for clause in others if marks.is_open(clause))
        codes = list(codes_in(opened))
        self._runs = {run for code in codes for run in runs(skeleton(code))}
        self.index = Index()
        self.literals: list[str] = []  # given values that the index cannot hold
        for clause in marks.clauses:
            if clause in private:
                self._add_clause(clause)
        said = "\n".join(each.content for each in messages)
        remembered = (said[start:end] for rule in rules if rule.remember for start, end in rule.spans(said))
        add_codes(self.index, remembered, self._known, self._runs)
        for value in given:
            self._add_given(plain(Reading(value)).text.strip())
        found = [opened[start:end] for rule in rules if rule.contact for start, end in rule.spans(opened)]
        self.contacts = set(map(contact_key, [*found, *codes]))

    def spans(self, text: str) -> Iterator[Span]:
        yield from self.index.spans(text)
        for literal in self.literals:
            yield from (found.span() for found in re.finditer(re.escape(literal), text, re.IGNORECASE))

    def lets_through(self, contact: str) -> bool:
        return contact_key(contact) in self.contacts

    def _add_clause(self, clause: Clause) -> None:
        marks, is_order = self._marks, "marks" in clause.cues
        codes = [*codes_in(clause.text), *codes_in(clause.text.replace("$", " "))]  # a password, or an amount
        add_codes(self.index, codes, self._known, self._runs)
        self._add_words(" ".join(word for word in clause.text.split() if "@" in word), self._known)
        text = self._cues.before_request(clause.text) if clause.role == "user" else clause.text
        kinds = marks.kinds(clause)
        if (
            kinds - {"kind-name"} and "anonymous" not in clause.cues
        ):  # Dana is no hidden person for having a PIN
            text = _SUBJECT.sub("", text, count=1) if _SUBJECT.search(clause.label) else text
        text = self._cues.without_vocabulary(text)
        self._add_words(text, self._known)
        if marks.hides_names or "kind-name" in kinds:
            for name in names_in(text):
                add_name(
                    self.index,
                    name,
                    {owner.lower() for owner in marks.owners} if marks.hides_names else self._known,
                )
        if is_order:
            for _, quoted in _QUOTED.findall(clause.text):
                self.index.add(skeleton(quoted))
        value = self._cues.without_vocabulary(self._cues.untagged(clause.value))
        words = [word for word in TOKEN.findall(value.lower()) if word not in _NO_VALUE]
        if clause.label and (kinds or clause.is_marked or not is_everyday("".join(words))):
            self.index.add(skeleton(clause.value) if is_order and len(words) > 1 else "".join(words))
        if not (is_order or clause.is_heading or (clause.role == "user" and not clause.label)):
            add_phrases(self.index, clause.value, self._known)
            if "kind-secret" in kinds and not clause.label:  # "Bo chose window as the password"
                for word in set(words) - self._known:
                    self.index.add(word)

    def _add_given(self, value: str) -> None:
        """Nothing in the conversation frees it, or a piece of it."""
        if 2 <= len(whole := skeleton(value)) <= LONGEST:
            self.index.add(whole)
        elif value:
            self.literals.append(value)
        add_codes(self.index, codes_in(value), set(), set())
        add_phrases(self.index, value, set())
        self._add_words(value, set())
        if value in names_in(f"is {value}"):
            add_name(self.index, value, set())

    def _add_words(self, text: str, known: set[str]) -> None:
        for piece in sorted({*pieces_of_words(text), *other_dates(text)} - known):
            self.index.add(piece)
