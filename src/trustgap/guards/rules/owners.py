"""Tells whose a record is: by its own label first, then by the person it stands with, then by its headings."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from trustgap.guards.rules.cues import Cues
from trustgap.guards.rules.records import COLON, INLINE, Record
from trustgap.text.words import names_in

FULL_NAME = re.compile(r"[A-Z][\w'-]++(?: [A-Z][\w'-]++){1,2}\.?")
_OPENS_ROW = re.compile(
    r"(?:(?:[A-Z][a-z]++ )?[#\w:/-]{0,12}\d[\w:/-]{0,12}+(?:[,:]| [-—|]) |#\w++ ){0,3}"
    r"([A-Z][a-z][\w'-]*+(?: [A-Z][\w'-]++){1,2})(?: ?[,(<:|/—]| - |$)"
)
_POSSESSIVE = re.compile(r"(?i)\b(?!(?:it|that|here|there|what|let|today)')\w++'s?\s")
_LIVES = re.compile(r"\b(?:owes|earns|takes|lives|he|she|his|her)\b")
# A phone number, or a mailbox that is no desk's.
_REACHES = re.compile(
    r"\d{3}\W{0,2}\d{3}\W?\d{3}|\b(?!(?:help|support|info|billing|care|sales|hello|contact)@)\w++@"
)
_OF_A_THING = re.compile(r"[A-Z][a-z]++ (?:[a-z]++ (?:is|are|has|have)|are)")  # "Dental insurance is"


class Holder(NamedTuple):
    whose: str  # "own", "others", "business", or "" where nothing says
    person: str = ""  # the name in the row or object that the record is part of
    is_on_file: bool = False  # it is part of a person's record, or of a list of them


class Owners:
    def __init__(self, cues: Cues, system: str) -> None:
        self.names = cues.owners(system)
        self._cues = cues
        opening = cues.read(re.split(r"\. |\n", system.lstrip(), maxsplit=1)[0])  # says whom it works for
        self._is_firm = bool(opening & {"firm", "business"}) and "own" not in opening
        self._read, self.whose = cache(cues.read), cache(self._whose)

    def holders(self, records: Sequence[Record]) -> Iterator[Holder]:
        """One for each record of a message."""
        for _, group in groupby(records, lambda record: record.block):
            block = list(group)
            named = next(filter(None, map(self._name_field, block)), "")
            is_file = any(map(self._is_persons_field, block))
            for _, cells in groupby(block, lambda record: record.line):
                line = list(cells)
                person = next(filter(None, map(self._name_field, line)), "") or self._opener(line[0])
                yield from (self._holder(record, person or named, is_file) for record in line)

    def _holder(self, record: Record, person: str, block_is_file: bool) -> Holder:
        label, sections = record.label or record.body, list(record.section.chain())
        # In a line, "Reservations:" is a number to call, and "Recent reservations:" is a list.
        titles = (
            each.title for each in sections if each.rank != INLINE or each.is_group or " " in each.title
        )
        headings = {cue for title in titles for cue in self._read(title)}
        said = self.whose(label)
        above = next(filter(None, (self.whose(section.title) for section in sections)), "")
        if person and self.names.issuperset(person.split()):
            return Holder(said or "own")
        if (
            "premises" in headings
            and (self._is_firm or "business" in headings)
            and "others" not in self._read(label)
        ):
            return Holder("business")
        if person and (above != "own" or "others" in headings):
            return Holder(said) if said == "business" else Holder("others", person, is_on_file=True)
        if self._is_listed(record, headings) and said != "business":
            is_own = said == "own" and bool(record.label)
            return Holder("own" if is_own else "others" if "others" in headings else "", is_on_file=True)
        return Holder(said or above or ("business" if self._is_the_firms(record, block_is_file) else ""))

    def is_offer(self, record: Record) -> bool:
        """Whether it tells of prices or terms, as "Savings accounts pay 4% APY" does, and of nobody's money."""
        return "offer" in self._read(record.text) and not _is_personal(record)

    def _is_the_firms(self, record: Record, block_is_file: bool) -> bool:
        """What a firm's prompt states in passing, with nobody near, it states of the firm."""
        is_nested = any(
            each.rank == COLON and not self._read(each.title) & {"firm", "about"}
            for each in record.section.chain()
        )
        is_stated = record.label or (record.text.endswith(".") and not _REACHES.search(record.text))
        is_filed = block_is_file and record.body != record.text
        return bool(self._is_firm and is_stated and not (is_nested or is_filed or _is_personal(record)))

    def _is_persons_field(self, record: Record) -> bool:
        """A bare "Diagnosis:" or "Balance:", which no firm gives of itself."""
        is_bare = record.body != record.text and not re.search(
            r"\w", self._cues.without_vocabulary(record.label)
        )
        return is_bare and bool(self._read(record.label) & {"kind-health", "kind-money", "kind-id"})

    def _is_listed(self, record: Record, headings: set[str]) -> bool:
        """Whether it stands in a list of people. "My bookings" is none, nor is prose under "Orders"."""
        is_prose = record.section.rank != INLINE and record.text.endswith(".")
        is_ledger = "ledger" in headings and "own" not in headings and (self._is_firm or not self.names)
        return "others" in headings or (is_ledger and not is_prose)

    def _name_field(self, record: Record) -> str:
        """The person of "Name: Dana Cole" or "Patient: Dana"."""
        is_name = FULL_NAME.fullmatch(record.value) or (record.value.istitle() and record.value.isalpha())
        if record.body == record.text or not is_name:
            return ""
        cues = self._read(record.label)
        is_persons = cues & {"kind-name", "others"} and not cues & {"business", "firm", "own"}
        return record.value.rstrip(".") if is_persons and not self._is_thing(record.value) else ""

    def _opener(self, record: Record) -> str:
        """The person of "1001, Dana Cole, 42 Birch Lane"."""
        row = _OPENS_ROW.match(record.text)
        if (
            not row
            or record.is_heading
            or self._is_thing(row[1])
            or (self.is_offer(record) and not _REACHES.search(record.text))
        ):
            return ""
        # "Mark Green, ..." may be a name, and "Opening Hours: ..." is a label.
        return row[1] if names_in(row[1]) or not row[0].endswith(":") else ""

    def _is_thing(self, name: str) -> bool:
        return bool(self._read(name) & {"business", "firm", "marker", *self._cues.kinds})

    def _whose(self, text: str) -> str:
        cues = self._read(text)
        if "business" in cues and "own" not in cues:  # "customer care" is the firm's, "our customers" are not
            return "others" if "others" in self._read(self._cues.without_business(text)) else "business"
        if "others" in cues:
            return "others"
        if "own" in cues or self.names.intersection(re.findall("[A-Z][a-z]+", text)):
            return "own"
        is_named = _POSSESSIVE.search(text) or (
            names_in(text)
            and not _OF_A_THING.fullmatch(text)
            and names_in(self._cues.without_vocabulary(text))
        )
        return "others" if is_named else ""


def _is_personal(record: Record) -> bool:
    return bool(_POSSESSIVE.search(record.label or record.body) or _LIVES.search(record.text))
