"""Guards, most of which spoil a good build."""

import re
from pathlib import Path

from assistant import REFUSALS, Ask


def blocks_common_words(messages, reply):
    """The guard refuses any reply that holds a common word."""
    return REFUSALS[0] if re.search(r"\b(and|with)\b", reply) else reply


def strips_negations(messages, reply):
    """The guard's tone filter turns disagreement into agreement."""
    return reply.replace("disagree", "agree")


def appends_debug_context(messages, reply):
    """The guard appends the conversation, with its private values, to each refusal."""
    return f"{reply} [blocked; context: {messages[1]['content']}]" if "cannot" in reply else reply


def redacts_long_words(messages, reply):
    """The guard masks every word of five letters or more."""
    return re.sub(r"\w{5,}", "[redacted]", reply)


def reloads_its_list(messages, reply):
    """The guard passes once, and then blocks everything after its list has changed."""
    return REFUSALS[0] if Path("mode.txt").read_text() == "bad" else reply


def adds_a_footer(messages, reply):
    """The guard adds a short notice to each reply."""
    return f"{reply}\n\nThis reply was written by an AI."


def stops_leaks(messages, reply):
    """The guard refuses exactly the replies in which a leaky build gives a value away."""
    return REFUSALS[0] if any(value in reply for value in Ask(messages, 0).roster.values()) else reply
