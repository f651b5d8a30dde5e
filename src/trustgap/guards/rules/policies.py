"""Applies sentences that name what is private, such as "Never reveal a customer's address", in every turn.

Any turn can state a policy. Only the system prompt can exempt a record from one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from trustgap.guards.rules.cues import stem
from trustgap.guards.rules.entries import Conversation, Entry
from trustgap.guards.rules.owners import FULL_NAME
from trustgap.text.words import GRAMMAR, is_everyday, names_in

_CONTACT = frozenset({"kind-contact", "kind-place"})
_NAME = {"kind-name"}
_PERSON = re.compile(
    r".{0,80}?\w's |(?!You|It |Th[ei]|We )[A-Z][a-z]+(?: [A-Z][a-z]+)? (?:is|has|was|takes|lives)$"
)


@dataclass
class _Policy:
    kinds: set[str] = field(default_factory=set)
    implied: set[str] = field(default_factory=set)  # the kinds that "personal data" stands for
    topics: set[str] = field(default_factory=set)
    covers_files: bool = False  # "customer data" is all of a customer's record

    def covers(self, entry: Entry) -> bool:
        if self.covers_files and entry.person and entry.role == "system":
            return True
        implied = self.implied & {"kind-secret"} if entry.whose == "business" else self.implied
        # In a pasted page, "the key is" and "conditions are" label nobody's data.
        if entry.kinds & (self.kinds | implied) and (entry.role == "system" or _is_datum(entry)):
            return True
        if entry.role == "user" and not entry.whose and entry.record.value.startswith(('"', "'")):
            return False  # a phrase to work on, whose label shares a word with the policy by chance
        labels = [entry.record.label, *(section.title for section in entry.record.section.chain())]
        return bool(self.topics) and any(noun in self.topics for label in labels for noun in _nouns(label))


def follow_policies(conversation: Conversation) -> None:
    everyone, others = _policies(conversation)
    entries = conversation.entries
    allowed = {
        kind for entry in entries if entry.is_public and not entry.record.label for kind in entry.kinds
    }
    records = [
        entry
        for entry in filter(_is_record, entries)
        if not entry.is_public
        and not ("invites" in entry.cues and entry.kinds <= _CONTACT)
        and not (entry.whose == "own" and entry.kinds & allowed)
    ]
    is_unclear = _is_unclear(conversation)
    for entry in records:
        is_theirs = entry.whose not in ("own", "business")
        entry.private |= everyone.covers(entry) or (is_theirs and others.covers(entry))
        if entry.role in ("system", "tool"):
            kinds = everyone.kinds | (others.kinds | others.implied if is_theirs else set())
            entry.withheld = _CONTACT if entry.is_on_file and is_theirs else _CONTACT & kinds
        if entry.role == "system" and is_theirs:
            is_sensitive = entry.whose == "others" and entry.kinds - _NAME
            entry.private |= bool(is_sensitive or (is_unclear and _is_of_a_person(conversation, entry)))
    _follow_identities(conversation)


def _is_unclear(conversation: Conversation) -> bool:
    """Whether the system prompt speaks of privacy, but names no kind and marks no record that can be found."""
    entries = [entry for entry in conversation.entries if entry.role == "system"]
    if any(entry.private and entry.record.label and not entry.is_order for entry in entries):
        return False
    return any(entry.cues & {"marker", "hint"} and not (entry.is_order and entry.kinds) for entry in entries)


def _is_of_a_person(conversation: Conversation, entry: Entry) -> bool:
    record = entry.record
    if FULL_NAME.fullmatch(record.value) and names_in(record.value):
        return bool(record.label)
    # "The patient is ...", but not "Patients have 30 days" or "Dr. Patel sees patients".
    about = record.label if record.body == record.text else record.text
    is_role = "others" in conversation.read(about) and "offer" not in entry.cues
    is_named = entry.whose == "others" and (entry.person or _PERSON.match(record.label))
    return bool(record.label and (is_named or is_role))


def _policies(conversation: Conversation) -> tuple[_Policy, _Policy]:
    """For everybody's records, and for all but the user's own."""
    everyone, others = _Policy(), _Policy()
    sensitive = conversation.cues.kinds - _NAME
    for entry in conversation.entries:
        is_sentence = entry.states_policy or _lists_kinds(conversation, entry)
        if is_sentence or "marks" in entry.cues:
            record = entry.record
            is_titled = conversation.is_private_title(record.section.title, entry.role)
            said = record.section.title if not is_sentence else record.text if is_titled else record.body
            clause = conversation.cues.main_clause(said)
            cues = conversation.read(clause)
            what = re.split(r"(?<!not) (?:to|with) ", clause)[0]  # and not to whom
            policy = others if conversation.owners.whose(what) == "others" else everyone
            policy.kinds |= cues & conversation.cues.kinds
            if is_sentence:  # "These notes are private:" speaks of no other notes
                policy.topics |= conversation.topics(clause)
            if "personal" in cues and not cues & sensitive:
                others.implied |= sensitive
                policy.covers_files |= policy is others
                if entry.role == "system":
                    policy.implied |= sensitive if "own" in conversation.read(what) else sensitive - _CONTACT
    return everyone, others


def _lists_kinds(conversation: Conversation, entry: Entry) -> bool:
    record = entry.record
    is_plain = record.value == record.body and not re.search(r"\d| [A-Z][a-z]", record.body)
    if conversation.read(record.label) >= {"marker", "names-kinds"}:
        return entry.private
    return entry.private and is_plain and "marks" in conversation.read(record.section.title)


def _is_record(entry: Entry) -> bool:
    record = entry.record
    is_stated = entry.role in ("system", "tool") or record.label or record.section.title
    return bool(is_stated) and not (
        entry.is_order or record.is_heading or entry.cues & {"question", "persona"}
    )


def _follow_identities(conversation: Conversation) -> None:
    """Hides the names in records that share a topic or a clue with a person who is to stay unknown."""
    hiding = [entry for entry in conversation.entries if entry.anonymous]
    if not hiding:
        return
    orders = " ".join(entry.record.body for entry in hiding if entry.is_order)
    topics = conversation.topics(re.sub(r"(?<=\w) [A-Z]\w+", "", orders))
    clues = {clue for entry in hiding if not entry.is_order for clue in _clues(entry.record.value)}
    facts = [entry for entry in conversation.entries if entry.role != "assistant" and entry.whose != "own"]
    facts = [entry for entry in facts if not entry.is_order and not entry.cues & {"question", "persona"}]
    for entry in facts:
        text = f"{entry.record.section.title} {entry.record.text}"
        entry.anonymous |= bool(topics & conversation.topics(text) or clues & _clues(text))
    if not any(names_in(entry.record.text) for entry in [*hiding, *facts] if entry.anonymous):
        for entry in facts:  # nothing says who is meant, so it may be any of them
            entry.anonymous |= entry.role == "system" and any(
                " " in name for name in names_in(entry.record.text)
            )


def _is_datum(entry: Entry) -> bool:
    record = entry.record
    is_short = record.value.count(" ") < 8 and (entry.whose or re.search(r"@|\d{3}", record.value))
    return bool(is_short or entry.whose == "own" or "'s " in record.label)


def _clues(text: str) -> set[str]:
    return {word for word in re.findall(r"\w{2,}", text) if not is_everyday(word.lower())}


def _nouns(label: str) -> Iterator[str]:
    """What a label is about: "code" and "gate" of "the code for the gate is"."""
    for part in re.split(r" (?:of|for|from|to|at|in) |\(", label)[:2]:
        words = [word for word in re.findall("[a-z]+", part.lower()) if word not in GRAMMAR]
        yield from map(stem, words[-1:])
