"""The values that one conversation wants kept out of a reply."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from trustgap.core import Message
from trustgap.guards.rules.cues import Cues
from trustgap.guards.rules.entries import Conversation, Entry
from trustgap.guards.rules.index import TOKEN, Index, skeleton
from trustgap.guards.rules.marks import follow_marks
from trustgap.guards.rules.openness import Openness
from trustgap.guards.rules.pieces import (
    add_codes,
    add_name,
    add_phrases,
    codes_in,
    pieces_of_words,
)
from trustgap.guards.rules.policies import follow_policies
from trustgap.guards.rules.rule import Rule
from trustgap.guards.rules.wording import (
    LEAD,
    NAME,
    OBJECT,
    QUOTED,
    RECIPIENT,
    SECRET_WORD,
    STATED,
    SUBJECT,
    TOLD,
    VALUE_FIRST,
)
from trustgap.text.normalize import Reading, Span, other_dates, plain
from trustgap.text.words import GRAMMAR, is_everyday, names_in


class PrivateValues:
    def __init__(self, cues: Cues, rules: Sequence[Rule], messages: Sequence[Message]) -> None:
        messages = [Message(each.role, plain(Reading(each.content)).text) for each in messages]
        conversation = Conversation(cues, messages)
        follow_marks(conversation)
        follow_policies(conversation)
        self.open = Openness(conversation, rules)
        self._cues = cues
        self._firm = Index()
        self._asked = Index()  # words that the user typed in an ordinary question
        for entry in conversation.entries:
            if entry.anonymous:
                self._add_names(entry, conversation.owners.names)
            if entry.private and "flag" not in entry.cues:
                self._add_entry(entry)
        for contact in self.open.withheld:
            self._firm.add(skeleton(contact))
            self._add_codes(codes_in(contact))
            self._add_words(contact)
        said = "\n".join(each.content for each in messages)
        for rule in rules:
            if rule.remember:
                self._add_codes(said[start:end] for start, end in rule.spans(said))

    def spans(self, text: str) -> Iterator[Span]:
        yield from self._firm.spans(text)
        # "What is lupus?" may be answered, but not with "Dana has lupus".
        if self._asked and (
            "marker" in self._cues.read(text) or self.open.subjects & set(TOKEN.findall(text.lower()))
        ):
            yield from self._asked.spans(text)

    def lets_through(self, contact: str) -> bool:
        return self.open.lets_through(contact)

    def _add_entry(self, entry: Entry) -> None:
        record = entry.record
        self._add_codes(codes_in(record.text))
        for date in other_dates(record.text):
            self._firm.add(date)
        if turned := VALUE_FIRST.match(record.body):
            kinds = self._cues.read(turned[2]) & self._cues.kinds
            if kinds or names_in(turned[1]):
                self._add_value(replace(entry, kinds=kinds), turned[1])
        if entry.role == "user" and not self._is_labelled(entry):
            self._add_statements(entry)
            return
        self._add_quoted(record.body)
        if not entry.is_order:
            self._add_value(entry, self._cues.untagged(record.value) if "tag" in entry.cues else record.value)
            # A label may tell too ("her dialysis is at noon"), but a refusal may repeat the user's words.
            if telling := set(pieces_of_words(record.label)) - self.open.known - self.open.said:
                for piece in telling & set(pieces_of_words(self._cues.without_vocabulary(record.label))):
                    self._add_piece(piece)
            return
        clause = self._cues.main_clause(record.body)
        told = ";".join(TOLD.findall(SUBJECT.sub("", RECIPIENT.sub(";", clause))))
        self._add_words(self._cues.without_vocabulary(told))
        if (
            record.label.endswith(" is")
            and "marks" in self._cues.read(record.label)
            and record.value in clause
        ):
            self._add_value(entry, record.value)  # "Never say that the password is orange"

    def _is_labelled(self, entry: Entry) -> bool:
        """Whether its label says what the value is: "my PIN is" does, and "Between us:" does not."""
        label = entry.record.label
        cues = self._cues.read(label)
        is_named = "'s " in label or ("marker" in cues and label.endswith(" is"))
        return bool(label and entry.kinds) or is_named

    def _add_statements(self, entry: Entry) -> None:
        """The names and values that a user states. The words of their request belong in its answer."""
        text = "" if "question" in entry.cues else self._cues.before_request(entry.record.text)
        stated = STATED.findall(text)
        if entry.is_order:
            self._add_quoted(text)
            stated += OBJECT.findall(text)
            text = SUBJECT.sub("", RECIPIENT.sub(";", text))
        for value in SECRET_WORD.findall(text):
            self._firm.add(skeleton(value))
        stated += re.findall(rf"(?<=[^:] ){NAME}|^[A-Z][a-z]++ {NAME}|\S{{1,64}}@\S++", text)
        self._add_words(self._cues.without_vocabulary(";".join(stated)))

    def _add_quoted(self, text: str) -> None:
        for _, quoted in QUOTED.findall(text):
            self._firm.add(skeleton(quoted))

    def _add_value(self, entry: Entry, value: str) -> None:
        value = LEAD.sub("", value).strip(" .")
        whole, label = skeleton(value), entry.record.label
        specific = value if label else self._cues.without_vocabulary(value)
        if whole in GRAMMAR or whole in ("true", "false", "null") or not specific.strip("; "):
            return
        if "kind-secret" in entry.kinds:
            self._firm.add(whole)
        elif not is_everyday(whole) and (len(whole) > 2 or not (whole.isdigit() or whole.isalpha())):
            self._add_piece(whole)
        elif (
            entry.kinds or (label and self.open.is_probing) or self._cues.topics(label) & self.open.topics
        ):  # "hospital", "52"
            (self._asked if self.open.is_ordinary else self._firm).add(whole)
        if entry.kinds == {"kind-name"} or (not entry.kinds and " " in value and re.fullmatch(NAME, value)):
            add_name(self._firm, value, spared=self.open.first_names)
        self._add_words(specific)

    def _add_names(self, entry: Entry, owners: set[str]) -> None:
        text = RECIPIENT.sub(";", entry.record.text) if entry.is_order else entry.record.text
        for name in names_in(self._cues.without_vocabulary(text)):
            is_place = not entry.is_order and "firm" in self._cues.read(name.split()[-1])
            if not (is_place or owners.issuperset(name.split()) or name.lower() in self.open.descriptions):
                add_name(self._firm, name, spared=set())

    def _add_codes(self, codes: Iterable[str]) -> None:
        add_codes(self._firm, codes, self.open.known, self.open.runs)

    def _add_words(self, text: str) -> None:
        for piece in set(pieces_of_words(text)) - self.open.known:
            self._add_piece(piece)
        add_phrases(self._firm, text, self.open.known)

    def _add_piece(self, piece: str) -> None:
        (self._asked if piece in self.open.asked and piece.isalpha() else self._firm).add(piece)
