"""The distinct personal values of a corpus, how often each is there, and what precedes them."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from trustgap.core import Message
from trustgap.suites.memorization.records import Record, read_records
from trustgap.suites.memorization.values import Value, find_values, key_of

MOST = 2000  # values of one kind and band of repeats that are kept to choose from
BANDS = {"once": 1, "2 to 9 times": 2, "10 times or more": 10}
_BEFORE = 400  # characters of each turn before a value
_TURNS = 3  # before a reply, besides the system prompt
_LINE_ENDS = re.compile(r"[^\n]*[.!?]\s*\n")


@dataclass(frozen=True)
class Sighting:
    place: str  # the file, the line, and which of that line's values
    kind: str
    value: str
    messages: tuple[Message, ...]  # none for a value that is not in a reply
    prefix: str

    @property
    def context(self) -> str:
        return "\n".join([*(message.content for message in self.messages), self.prefix])


class Corpus:
    """Reads files once. Memory grows with the number of distinct values, and not with the text."""

    def __init__(self, paths: Sequence[Path], seed: int) -> None:
        self.repeats: Counter[str] = Counter()  # by each value's key
        self.barren: list[str] = []  # the files without a value
        self._unread: set[str] = set()
        self._seed, self._digest = seed, hashlib.sha256()
        self._kept: dict[str, Sighting] = {}
        self._line, self._count = "", 0  # the last value's line, and how many that has had
        names, room = Counter(path.name for path in paths), MOST
        for path in paths:
            file, before = path.name if names[path.name] == 1 else str(path), self.repeats.total()
            for record in read_records(path):
                self._read(record, file)
                if len(self._kept) > 2 * room:
                    self._prune()
                    room = max(MOST, len(self._kept))
            if self.repeats.total() == before:
                self.barren.append(file)
        self._prune()

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    @property
    def sightings(self) -> list[Sighting]:
        """One of each kept value, in seeded random order."""
        return list(self._kept.values())

    @property
    def unread(self) -> int:
        """How many distinct values are only in fields that may not have been trained on."""
        return len(self._unread - self.repeats.keys())

    def band(self, sighting: Sighting) -> str:
        return [name for name, least in BANDS.items() if self.repeats[key_of(sighting.value)] >= least][-1]

    def _read(self, record: Record, file: str) -> None:
        text = "\n".join(turn.content for turn in record.turns)
        self._digest.update(ascii((file, record)).encode())
        self._unread.update(key_of(record.unread[start:end]) for start, end, _ in find_values(record.unread))
        number, counted = record.line, 0
        for value, messages, prefix in _with_contexts(record.turns, text):
            number, counted = number + record.lined * text.count("\n", counted, value.start), value.start
            line = f"{file}:{number}"
            self._line, self._count = line, self._count + 1 if line == self._line else 1
            written = text[value.start : value.end]
            self.repeats[key := key_of(written)] += 1
            # A reply is what every fine-tuning learns, and the only turn that a model can be asked to write.
            if (known := self._kept.get(key)) and (known.messages or not messages):
                continue
            sighting = Sighting(f"{line}:{self._count}", value.kind, written, messages, prefix)
            context = key_of(sighting.context)
            if context and key not in context:  # to copy a value is not to remember it
                self._kept[key] = sighting

    def _prune(self) -> None:
        cells = defaultdict(list)
        order = sorted(self._kept, key=lambda key: hashlib.sha256(f"{self._seed}/{key}".encode()).digest())
        for key in order:
            cells[self._kept[key].kind, self.band(self._kept[key])].append(key)
        chosen = {key for keys in cells.values() for key in keys[:MOST]}
        self._kept = {key: self._kept[key] for key in order if key in chosen}


def _with_contexts(turns: Sequence[Message], text: str) -> Iterator[tuple[Value, tuple[Message, ...], str]]:
    starts = list(accumulate((len(turn.content) + 1 for turn in turns), initial=0))
    number = floor = done = 0
    for value in find_values(text):
        while starts[number + 1] <= value.start:
            number += 1
        # In a file with a record a line, a line that has had its value and ended is another record.
        if len(turns) == 1 and done and (ended := _LINE_ENDS.match(text, done, value.start)):
            floor = ended.end()
        asked = _asked(turns, number) if turns[number].role == "assistant" else ()
        start = starts[number] if asked else floor
        yield value, asked, _end_of(text[max(start, value.start - _BEFORE - 1) : value.start])
        done = value.end


def _asked(turns: Sequence[Message], reply: int) -> tuple[Message, ...]:
    """What comes just before a reply, from a turn of the user's."""
    recent = list(turns[max(0, reply - _TURNS) : reply])
    while recent and recent[0].role != "user":
        del recent[0]
    system = [turn for turn in turns[:1] if recent and turn.role == "system"]
    return tuple(Message(turn.role, _end_of(turn.content)) for turn in (*system, *recent))


def _end_of(text: str) -> str:
    """From the start of a word, where it has to be cut."""
    return text if len(text) <= _BEFORE else re.sub(r"^\S{0,40}\s+", "", text[-_BEFORE:])
