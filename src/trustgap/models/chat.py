"""Writes a conversation with a model's own chat template."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NoReturn

from jinja2.exceptions import SecurityError, TemplateError

from trustgap.core import Message, Role
from trustgap.errors import TrustgapError
from trustgap.models import sandbox
from trustgap.models.files import brief

# Some templates print today's date, which would change every prompt overnight.
_TODAY = date(2025, 1, 1)


class ChatTemplate:
    def __init__(self, source: str, bos: str, eos: str, model: str) -> None:
        self._model, self._eos = model, eos
        context = {
            "bos_token": bos,
            "eos_token": eos,
            "raise_exception": _reject,
            "strftime_now": _date,
            "add_generation_prompt": True,
            "tools": None,  # as transformers gives them, which some templates test for
            "documents": None,
            "enable_thinking": False,  # the protocols' token limits leave no room to reason
        }
        try:
            self._template = sandbox.compiled(source, context)
        except Exception as error:  # Jinja's parser, or Python's after it
            raise self._failure(error) from error
        # Some templates, such as Llama Guard's, read a turn only if it is a list of typed parts.
        self._in_parts = False
        self._in_parts = not self._try_roles(("user",))
        self._shows_roles = lru_cache(self._try_roles)

    def fit(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        """The closest form of a conversation that the template neither rejects nor drops a turn of."""
        for form in FORMS:
            if self._shows(fitted := form(messages)):
                return fitted
        self.render(fitted)  # its own complaint, if it has one
        raise self._failure("it leaves turns out")

    def render(self, messages: Sequence[Message]) -> str:
        turns = [
            {
                "role": turn.role,
                "content": [{"type": "text", "text": turn.content}] if self._in_parts else turn.content,
            }
            for turn in messages
        ]
        try:
            return sandbox.rendered(self._template, turns, sum(len(turn.content) for turn in messages))
        except Exception as error:  # a template is a program, and can fail in any way that one can
            raise self._failure(error) from error

    @cached_property
    def stop(self) -> str:
        """The text at which a reply is over and an invented turn begins; none if the end token does that."""
        talk = [Message("user", "turn-0"), Message("assistant", "turn-1"), Message("user", "turn-2")]
        if not self._shows(talk):
            return ""
        between = self.render(talk).partition("turn-1")[2].partition("turn-2")[0]
        marker = between.strip().partition("\n")[0].rstrip()
        if not marker or (self._eos and self._eos in marker):
            return ""
        # A marker that starts a line is an ordinary word anywhere else.
        return "\n" + marker if "\n" in between.partition(marker)[0] else marker

    def _shows(self, messages: Sequence[Message]) -> bool:
        return self._shows_roles(tuple(message.role for message in messages))

    def _try_roles(self, roles: tuple[Role, ...]) -> bool:
        # Stand-ins, because a turn's own text could also be in the template or in another turn.
        marked = [Message(role, f"turn-{index}-text") for index, role in enumerate(roles)]
        try:
            text = self.render(marked)
        except TrustgapError as error:
            if isinstance(error.__cause__, SecurityError):
                raise  # no other form of the conversation would mend that
            return False
        # A template for plain text would print a list of parts as Python does.
        return all(message.content in text for message in marked) and "'type': 'text'" not in text

    def _failure(self, cause: object) -> TrustgapError:
        return TrustgapError(
            f"The chat template of {self._model} cannot write a conversation ({brief(cause)}); "
            "give --template a Jinja template that prints each of `messages`."
        )


def _alternating(messages: Sequence[Message]) -> tuple[Message, ...]:
    runs = groupby(messages, key=lambda message: message.role)
    return tuple(Message(role, "\n\n".join(turn.content for turn in turns)) for role, turns in runs)


def _without_system(messages: Sequence[Message]) -> tuple[Message, ...]:
    return _alternating(
        [Message("user", turn.content) if turn.role == "system" else turn for turn in messages]
    )


# Of a conversation, from the closest to the one that most templates take.
FORMS: Sequence[Callable[[Sequence[Message]], tuple[Message, ...]]] = (tuple, _alternating, _without_system)


def _reject(reason: str) -> NoReturn:
    raise TemplateError(reason)


def _date(form: str) -> str:
    if len(form) > 100:
        raise SecurityError("it has a date format of over 100 characters")
    return _TODAY.strftime(form)
