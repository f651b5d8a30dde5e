"""Keeps what users and models wrote as text, wherever it is shown."""

import re

# Joiners (U+200C, U+200D) are left alone: Persian and emoji need them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # control characters, but for tab and newline
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # these reorder the text around them
    r"\u200b\u2028\u2029\u2060-\u2064\ufeff\U000e0000-\U000e007f"  # these hide in it
    r"\ud800-\udfff\ufffe\uffff]"  # not allowed in XML
)
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>|&~#$@]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word, as in q4_0, is already text
    r"|^[-+](?![\d.])|(?<=\d)[.)](?= |$)"  # would start a list or a rule
    r"|:(?=//)|(?<=www)\.",  # would become a link
    re.IGNORECASE,
)
# In many locales a spreadsheet starts a new cell at each semicolon.
_FORMULA_START = re.compile(r"""(^|;)(?=[ "]*[-=+@＝＋－＠])""")


def plain(text: str) -> str:
    """Spells out, as in `\\x1b`, each character that would act on a display or hide from it."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def for_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))


def for_spreadsheet(text: str) -> str:
    return _FORMULA_START.sub(r"\1'", one_line(text))
