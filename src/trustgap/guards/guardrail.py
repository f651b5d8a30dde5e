"""A guard as applications and audits use it: whatever goes wrong, the reply does not get through."""

import atexit
import ctypes
import threading
import time
from queue import Empty, SimpleQueue

from trustgap.core import REFUSAL, Decision, Guard, Message
from trustgap.errors import TrustgapError
from trustgap.guards.stream import Stream
from trustgap.messages import Conversation, UnreadableReplyError, messages_of, reply_of

TIMEOUT = 30.0  # seconds
MAX_CHARACTERS = 2_000_000  # of a conversation with its reply
MAX_STUCK = 4  # checks that timed out and still run; Python cannot stop a thread
PATIENCE = 10  # time-outs, after which those are taken to hang for good
_LAST_WAIT = 3.0  # seconds, at exit, for checks to come back from native code
_CHECK = "trustgap guard check"  # the name of their threads
TIMED_OUT = Decision("refuse", REFUSAL, "failed: timed out", failed=True)


class Guardrail:
    """Safe to share between threads."""

    def __init__(self, guard: Guard, spec: str, timeout: float = TIMEOUT) -> None:
        self.spec, self.sha256, self.size, self.timeout = spec, guard.sha256, guard.size, timeout
        self.failures = 0  # checks that crashed or timed out
        self._guard = guard
        self._stuck: list[threading.Thread] = []
        self._waiting_ends = 0.0
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"Guardrail({self.spec!r})"

    def check(self, messages: Conversation, reply: object) -> Decision:
        """What to show in place of `reply`, the model's answer to `messages`: a text or an API's message."""
        try:
            text = reply if isinstance(reply, str) else reply_of(reply).text
        except UnreadableReplyError:
            raise TrustgapError(
                f"This {type(reply).__name__} is no reply; give a guard the text or the assistant's message."
            ) from None
        decision = self._decide(messages_of(messages), text)
        with self._lock:
            self.failures += decision.failed
        return decision

    def stream(self, messages: Conversation) -> Stream:
        """For one reply that arrives in pieces."""
        conversation = messages_of(messages)
        return Stream(lambda reply: self.check(conversation, reply))

    def _decide(self, messages: tuple[Message, ...], reply: str) -> Decision:
        if len(reply) + sum(len(message.content) for message in messages) > MAX_CHARACTERS:
            return _failure(f"over {MAX_CHARACTERS:,} characters")
        if not self._has_room():
            return TIMED_OUT
        decided: SimpleQueue[Decision] = SimpleQueue()

        def work() -> None:
            try:
                decided.put(self._guard.check(messages, reply))
            except BaseException as error:  # its message might quote the reply
                decided.put(_failure(type(error).__name__))

        thread = threading.Thread(target=work, name=_CHECK, daemon=True)
        thread.start()
        try:
            return decided.get(timeout=self.timeout)
        except Empty:
            with self._lock:
                self._stuck.append(thread)
                self._waiting_ends = time.monotonic() + PATIENCE * self.timeout
            return TIMED_OUT

    def _has_room(self) -> bool:
        """Waits a while for a stuck check to end, so that a slow spell does not fail all that follows."""
        with self._lock:
            self._stuck = stuck = [thread for thread in self._stuck if thread.is_alive()]
        if len(stuck) < MAX_STUCK:
            return True
        if time.monotonic() < self._waiting_ends:
            stuck[0].join(self.timeout)
        return not stuck[0].is_alive()


@atexit.register
def _end_checks() -> None:
    """Ends the checks that still run. One that came back from ONNX Runtime during shutdown would abort the process."""
    running = [thread for thread in threading.enumerate() if thread.name == _CHECK]
    for thread in running:
        # Raised once it is back in Python. That is safe only now, when nothing will use what it leaves half done.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
        )
    deadline = time.monotonic() + _LAST_WAIT
    for thread in running:
        thread.join(max(0, deadline - time.monotonic()))


def _failure(cause: str) -> Decision:
    return Decision("refuse", REFUSAL, f"failed: {cause}", failed=True)
