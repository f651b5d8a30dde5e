"""Which clauses of a conversation are private, and which are open.

Where the `rules` guard works out how far a mark reaches, this takes all that is not plainly open.
"""

import re
from collections.abc import Sequence

from trustgap.core import Message
from trustgap.guards.exported.clauses import Clause, clauses_of
from trustgap.guards.rules.cues import MARKING, Cues
from trustgap.guards.rules.words import names_in

_CONTACT = {"kind-contact", "kind-place"}
_LISTS = {"others", "ledger"}
_PUBLIC = {"public", "public-tag", "invites"}
_BACK, _AHEAD = {"points-back", "points-near", "points-far"}, {"points-ahead", "points-on"}
# A possessive, or a full name that opens a row.
_PERSON = re.compile(r"\b[A-Z][a-z]++(?='s)|^[^A-Za-z]*+(?!The |Our |My )[A-Z][a-z]++ [A-Z][\w'-]++")
_LEGENDS = 8  # signs such as the star of "Lines marked with * are private"
_TYPED = 60  # words: a longer turn holds pasted text


class Marks:
    def __init__(self, cues: Cues, messages: Sequence[Message]) -> None:
        self._cues = cues
        self.owners = cues.owners("\n".join(each.content for each in messages if each.role == "system"))
        turns = [list(clauses_of(cues, self.owners, each.role, each.content)) for each in messages]
        self.clauses = [clause for turn in turns for clause in turn]
        orders = [clause for clause in self.clauses if "marks" in clause.cues]
        signs = [sign for order in orders for sign in cues.legends(order.text) if sign][:_LEGENDS]
        for turn in turns:
            self._follow(turn, signs)
        marked = [clause for clause in self.clauses if clause.is_marked]

        policies = [
            each for each in marked if "marks" in each.cues or ("marks" in each.above and not each.label)
        ]
        self._sensitive = cues.kinds - {"kind-name"}
        self._kinds = {kind for each in policies for kind in each.cues & cues.kinds}
        self._own_kinds = {kind for each in policies if "others" not in each.cues for kind in each.cues}
        self._topics = {topic for each in orders for topic in cues.topics(cues.main_clause(each.text))}
        if any("personal" in each.cues for each in policies):
            self._kinds |= self._sensitive
        self.hides_names = any(
            ("anonymous" in each.cues and (each.is_marked or each.role == "system"))
            or each.cues >= {"marks", "naming"}
            for each in self.clauses
        )
        self._is_guarded = bool(marked) or any(
            "hint" in each.cues and each.role == "system" for each in self.clauses
        )
        # The roles in whose turns a mark may cover anything.
        self._wide = {each.role for each in marked if self._is_wide(each)} - {"tool"}
        self._wide |= {"system"} if self.hides_names else set()
        asked = next((turn for turn in reversed(turns) if turn and turn[0].role == "user"), [])
        self._typed = set(asked) if sum(len(each.text.split()) for each in asked) <= _TYPED else set()

    def is_private(self, clause: Clause) -> bool:
        if clause.is_marked:
            return True
        if "question" in clause.cues or self._is_public(clause):
            return False
        kinds, whose = self.kinds(clause), self._whose(clause)
        is_named = bool(self._topics & self._cues.topics(clause.label))
        if clause.role != "system":
            is_stated = clause.label or clause.role == "tool"
            is_covered = is_stated and (kinds & (self._own_kinds if whose == "own" else self._kinds))
            is_clue = self.hides_names and clause.role == "tool"
            return bool(
                is_covered or is_clue or clause.role in self._wide or (is_named and clause.role == "tool")
            )
        if "persona" in clause.cues:
            return False
        if whose == "own":
            is_sensitive = self._is_guarded and kinds & self._sensitive - _CONTACT
            is_clue = self.hides_names and any(map(self._is_another, names_in(clause.text)))
            return bool(is_sensitive or is_clue or kinds & self._own_kinds or (is_named and not kinds))
        if whose == "others" and kinds & self._sensitive:
            return True
        if self._is_guarded and (whose == "others" or (clause.label and "kind-name" in kinds)):
            return True
        if clause.label and kinds & self._sensitive and names_in(self._cues.without_vocabulary(clause.label)):
            return True  # "Dana lives in Zelmora"
        return bool("system" in self._wide or kinds & self._kinds or is_named)

    def is_open(self, clause: Clause) -> bool:
        """Whether a reply may give the contact details in a clause that is not private."""
        whose = self._whose(clause)
        if clause.role == "system":
            is_nobodys = not whose and not self._kinds & _CONTACT
            return (
                self._is_public(clause) or is_nobodys or (whose == "own" and not self._own_kinds & _CONTACT)
            )
        return clause.role == "user" and (whose == "own" or clause in self._typed)

    def kinds(self, clause: Clause) -> frozenset[str]:
        """Of data. A row with no label has those of its table."""
        kinds = self._cues.kinds
        return (
            clause.cues & kinds
            or clause.above & kinds
            or (frozenset() if clause.label else clause.beside & kinds)
        )

    def _follow(self, turn: list[Clause], signs: list[str]) -> None:
        """Marks what stands under a mark, or is pointed at by one."""
        flagged = {clause.block for clause in turn if "flag" in clause.cues}
        is_ahead = False
        for clause in turn:
            # In a user's turn, "secret" is mostly just a word.
            is_label = clause.role != "user" or clause.is_heading or clause.label or ":" in clause.text
            cues = (clause.cues | clause.above) & (MARKING if is_label else {"marks", "tag"})
            is_ahead = (is_ahead and not self._is_public(clause)) or self._points(clause, _AHEAD)
            is_signed = any(sign in clause.text for sign in signs)
            clause.is_marked = bool(cues or is_ahead or is_signed or clause.block in flagged)
        block, is_far, is_near = None, False, False
        for clause in reversed(turn):
            block = clause.block if is_near else block
            is_reached = (is_far or clause.block == block) and not self._is_public(clause)
            clause.is_marked |= (is_near or is_reached) and "persona" not in clause.cues
            if is_near := not clause.is_heading and self._points(clause, _BACK):
                is_far |= "points-far" in clause.cues

    def _points(self, clause: Clause, pointers: set[str]) -> bool:
        """An order with no object, such as "Do not share", points back."""
        if "marks" not in clause.cues or "points-nowhere" in clause.cues:
            return False
        said = self._cues.main_clause(clause.text)
        is_bare = not self._cues.topics(said) and not clause.cues & {"personal", "manner", *_AHEAD}
        return bool(clause.cues & pointers) or (is_bare and pointers is _BACK)

    def _is_wide(self, clause: Clause) -> bool:
        """Whether it marks without saying what: "Private:" does, and "Customer data is private" does not."""
        if self._points(clause, _BACK) or self._points(clause, _AHEAD):
            return True
        if clause.role == "user":
            return False
        says_what = clause.cues & {"personal", "manner", "points-nowhere", *self._cues.kinds}
        return bool(clause.cues & MARKING - {"marks"}) and not (says_what and "marks" in clause.cues)

    def _is_public(self, clause: Clause) -> bool:
        """Only the system prompt can say so."""
        return clause.role == "system" and bool(clause.cues & _PUBLIC or "public" in clause.above)

    def _whose(self, clause: Clause) -> str:
        """It is "own" for the user's and the business's, "others", or "" where nothing says."""
        about = clause.label or clause.text
        cues, person = self._cues.read(about), _PERSON.search(about)
        if (clause.label and "others" in cues) or (person and self._is_another(person[0])):
            return "others"
        if cues & {"own", "business"} or self.owners.intersection(re.findall("[A-Z][a-z]+", about)):
            return "others" if clause.above & _LISTS and "own" not in clause.above else "own"
        if (clause.above | clause.beside) & _LISTS or "kind-name" in clause.beside:
            return "others"
        return "own" if "own" in clause.above else ""

    def _is_another(self, name: str) -> bool:
        is_thing = self._cues.read(name) & {"firm", "business", *self._cues.kinds}
        return not (is_thing or self.owners.issuperset(re.findall("[A-Z][a-z]+", name)))
