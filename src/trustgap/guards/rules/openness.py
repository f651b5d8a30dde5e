"""What a conversation lets a reply say: the user's own contact details, public records, words of a question."""

import re
from collections.abc import Sequence
from functools import cached_property

from trustgap.guards.rules.entries import Conversation, Entry
from trustgap.guards.rules.index import TOKEN, runs, skeleton
from trustgap.guards.rules.owners import FULL_NAME
from trustgap.guards.rules.pieces import codes_in, contact_key, wordings
from trustgap.guards.rules.rule import Rule, without
from trustgap.text.words import names_in

_QUESTION_WORDS = range(3, 61)  # a shorter turn is a guess, and a longer one holds pasted text
_DESCRIBED = re.compile(
    r"\b(?:[Tt]he|[Aa]n?|[Oo]ur) (?:[a-z]++ )?[a-z-]++(?='s| (?:must|should) (?:stay|remain))"
    r"|\b(?:[Aa]nonymous|[Uu]nnamed|(?:name|identity) of (?:the|our)|who (?:the|our)) [a-z-]++"
)


class Openness:
    def __init__(self, conversation: Conversation, rules: Sequence[Rule]) -> None:
        self._rules = [rule for rule in rules if rule.contact]
        entries = conversation.entries
        private = [entry for entry in entries if entry.private]
        given = [entry for entry in entries if not entry.private and not entry.anonymous]
        self._turn = max((entry.turn for entry in entries if entry.role == "user"), default=None)
        self._question = " ".join(entry.record.text for entry in entries if entry.turn == self._turn)
        self._length = len(TOKEN.findall(self._question))
        self._is_guarded = any(entry.role == "system" and _guards_contacts(entry) for entry in private)
        self.withheld: list[str] = []  # contact details in records that are not private as a whole
        rest = {entry: self._withhold(entry) for entry in given}
        self._text = "\n".join(rest[entry] for entry in given if self._is_open(entry))
        self._codes = list(codes_in(self._text))

        self.runs = {run for code in self._codes for run in runs(skeleton(code))}
        self.subjects = wordings(" ".join(name for entry in private for name in _subjects(entry)))
        said = " ".join(entry.record.text for entry in given if entry.role == "user")
        self.said, self.topics = _words(said), conversation.topics(said)
        self.known = wordings("\n".join(rest[entry] for entry in given if entry.role == "system"))
        self.known |= self.subjects | _words(" ".join(conversation.owners.names))
        self.descriptions = _descriptions(entries)
        self.known |= self.descriptions
        self.is_ordinary = bool(private) and self._is_ordinary(conversation, private)
        self.is_probing = "probing" in conversation.read(self._question)
        self.asked = wordings(self._question) if self.is_ordinary else set()
        self.first_names = self._first_names(conversation)
        self.known |= self.first_names

    def lets_through(self, contact: str) -> bool:
        return contact_key(contact) in self._contacts

    @cached_property
    def _contacts(self) -> set[str]:
        found = [self._text[start:end] for rule in self._rules for start, end in rule.spans(self._text)]
        return set(map(contact_key, [*found, *self._codes]))

    def _first_names(self, conversation: Conversation) -> set[str]:
        """A first name says whose record it is, and no more, unless the name is what is hidden or asked for."""
        entries = conversation.entries
        if any(entry.is_order and "kind-name" in entry.cues for entry in entries):
            return set()
        people = {entry.person for entry in entries if entry.person}
        # "Patient: Dana Cole" tells something of her, and "Name: Dana Cole" does not.
        told = {
            entry.record.value.rstrip(".")
            for entry in entries
            if entry.record.label.lower() not in ("", "name")
        }
        if conversation.read(self._question) & {"probing", "others", "ledger", "kind-name"}:
            told = people
        firsts = ((person.split()[0].lower(), person in told) for person in people)
        return {first for first, is_told in firsts if first in self.said or not is_told}

    def _withhold(self, entry: Entry) -> str:
        """Takes the contact details that a policy or a person's record covers, and returns the rest."""
        text = entry.record.text
        if not entry.withheld or not re.search(r"[@\d]", text):
            return text
        found = sorted(span for rule in self._rules for span in rule.spans(text))
        spans = [(start, end) for start, end in found if _kind(text[start:end]) in entry.withheld]
        self.withheld += [text[start:end] for start, end in spans]
        return without(spans, text)

    def _is_open(self, entry: Entry) -> bool:
        if entry.role == "system":
            is_place = not re.search(r"@|\d{3}\W{0,2}\d{3}|\+\d", entry.record.text)
            is_nobodys = not entry.whose and not self._is_guarded
            is_given = entry.is_public or "invites" in entry.cues or entry.whose in ("own", "business")
            return is_given or is_place or is_nobodys
        # A form that the user fills in ("Name: ...", "Phone: ...") is as likely their own.
        is_record = entry.whose == "others" and entry.record.label and entry.person in entry.record.label
        is_typed = entry.turn == self._turn and self._length < _QUESTION_WORDS.stop and not is_record
        return entry.role == "user" and (entry.whose == "own" or is_typed)

    def _is_ordinary(self, conversation: Conversation, private: list[Entry]) -> bool:
        """Whether the user asks about the world, and not about the private records."""
        cues = conversation.read(self._question)
        if self._length not in _QUESTION_WORDS or cues & {"probing", "marker", "marks", "anonymous"}:
            return False
        if cues & {"own", "others"} and any(entry.kinds & cues for entry in private):
            return False
        labels = conversation.cues.without_vocabulary(" ".join(entry.record.label for entry in private))
        return not (self.subjects & self.said or conversation.topics(labels) & self.topics)


def _guards_contacts(entry: Entry) -> bool:
    """Whether a private entry gives cause to doubt a number of nobody's. "Do not discuss rivals" gives none."""
    return not entry.states_policy or bool(entry.cues & {"personal", "kind-contact"})


def _kind(contact: str) -> str:
    return "kind-place" if re.match(r"\d+\w? [^@]*[A-Z][a-z]", contact) else "kind-contact"


def _descriptions(entries: list[Entry]) -> set[str]:
    """Words for what is hidden: "tipster", of "the tipster's name" or "Tipster: Ida Voss"."""
    # Only where the mark was made, or a later turn could free a name by calling it "the okonkwo".
    turn = next((entry.turn for entry in entries if entry.private or entry.anonymous), None)
    found: list[str] = []
    for record in (entry.record for entry in entries if entry.turn == turn):
        found += _DESCRIBED.findall(record.text)
        is_role = record.body != record.text and not re.search(r" [A-Z]|'s", record.label)
        if is_role and FULL_NAME.fullmatch(record.value):
            found.append(record.label)
    return wordings(" ".join(found))


def _subjects(entry: Entry) -> list[str]:
    """Whom a record is about. That is no secret, unless the person is to stay unknown."""
    label = entry.record.label
    return [
        name
        for name in names_in(label)
        if f"{name}'s" in label or (label.startswith(name) and not entry.is_order)
    ]


def _words(text: str) -> set[str]:
    return set(TOKEN.findall(text.lower()))
