"""Checks that a pattern cannot make. Each gives the spans of a candidate that are the real thing."""

import ipaddress
import re
from collections.abc import Callable, Iterator

from trustgap.text.normalize import Span
from trustgap.text.words import is_everyday

Validator = Callable[[str], Iterator[Span]]

_GROUP = re.compile("[0-9A-Za-z]+")
_ISSUED = re.compile(r"[3-6]\d{11,18}|2[2-7]\d{14}|(?:1800|2131)\d{11}|0604\d{8,15}|8[12]\d{14}")
_DATE = re.compile(r"(?:(?:19|20)\d\d([-./])[01]?\d\1[0-3]?\d|[0-3]?\d([-./])[0-3]?\d\2(?:19|20)\d\d)\b")
_NO_PHONE = re.compile(
    r"(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d+\.\d+|\d{1,3}(?:[ .]?000)+|\d{1,3}(?:\.\d{1,3}){3}"
)
_TOLL_FREE = re.compile(
    r"(?:001|1)?8(?:00|33|44|55|66|77|88)\d{7}|18(?:00|33|44|55|66|77|88)\d{3}|(?:0|44)80[08]\d{6,7}|1800\d{6}"
)
_EXTENSION = re.compile(r" ?(?:x|ext\.?) ?\d+$", re.IGNORECASE)
_NO_SECRET = re.compile(
    r"^[\[<{$%]\D*$|\w[(\[]|^[a-z_]+(?:\.[a-z_]+)+$|^[*x•._-]+$|^(?:your|my|the|new|user)[_-]?pass|_here$"
    r"|^(?:pass(?:word|wd)?|none|null|true|false|str|string)$|^\d+-[a-z]+$",
    re.IGNORECASE,
)
_DESCRIBES = re.compile(r"[A-Za-z][a-z-]*(?:ed|ing|ive|ble|ly|al|ous|ent|ant|ory|ary|ic|less|ful|ion)")


def whole(valid: Callable[[str], object]) -> Validator:
    return lambda text: iter([(0, len(text))] if valid(text) else [])


def among_groups(valid: Callable[[list[str]], bool], most: int) -> Validator:
    """Finds values in a run of groups, so that a date or a word beside one does not hide it."""

    def spans(text: str) -> Iterator[Span]:
        found = list(_GROUP.finditer(text))
        groups = [group[0] for group in found]
        if valid(groups):
            yield 0, len(text)
            return
        free = 0
        for first in range(len(groups)):
            if first >= free and len(groups[first]) >= 4:
                for last in range(min(first + most, len(groups)), first, -1):
                    if min(map(len, groups[first : last - 1]), default=4) >= 4 and valid(groups[first:last]):
                        yield found[first].start(), found[last - 1].end()
                        free = last
                        break

    return spans


def digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def _luhn(number: str) -> bool:
    weighed = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return bool(number) and sum(each // 10 + each % 10 for each in weighed) % 10 == 0


def _card(groups: list[str]) -> bool:
    number = "".join(groups)
    # One list of numbers in ten passes Luhn's check, so odd groups need the usual length too.
    usual = len(groups) == 1 or len(groups[0]) == 4 or len(number) in (15, 16)
    return bool(usual and _ISSUED.fullmatch(number) and _luhn(number))


def may_be_iban(groups: list[str]) -> bool:
    number = "".join(groups)
    shaped = 15 <= len(number) <= 34 and number[:2].isalpha() and number[2:4].isdigit()
    return shaped and int("".join(str(int(each, 36)) for each in number[4:] + number[:4])) % 97 == 1


def _ssn(text: str) -> bool:
    number = digits(text)  # areas from 900 are taxpayer numbers, which are as private
    return (
        len(number) == 9 and number[:3] not in ("000", "666") and number[3:5] != "00" and number[5:] != "0000"
    )


def _ip(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    is_mask = text.startswith("255.255.")
    is_slice = address.version == 6 and len(_GROUP.findall(text)) < 3 and len(text) < 7  # as in a[1::2]
    return not (address.is_loopback or address.is_unspecified or is_mask or is_slice)


def dialable(text: str) -> bool:
    """Toll-free numbers are nobody's own, and a refusal may need to give a helpline's."""
    number = _EXTENSION.sub("", text)
    bare = digits(number)
    other = _DATE.match(number) or (_NO_PHONE.fullmatch(number) and number[0] != "0")
    return 7 <= len(bare) <= 15 and not other and not _TOLL_FREE.fullmatch(bare)


def _secret(text: str) -> bool:
    """Tells "the password is hunter2" from "the password is wrong" and from code that handles one."""
    wordy = re.fullmatch("[A-Za-z][a-z]*(?:[-_'][a-z]+)*", text)
    if wordy and (all(map(is_everyday, _GROUP.findall(text.lower()))) or _DESCRIBES.fullmatch(text)):
        return False
    return len(text) >= 4 and not _NO_SECRET.search(text)


# `iban` and `phone` pass all that may be one. plans.py narrows them by each country's format.
VALIDATORS: dict[str, Validator] = {
    "card": among_groups(_card, most=5),
    "iban": among_groups(may_be_iban, most=9),
    "luhn": whole(lambda text: _luhn(digits(text))),
    "ssn": whole(_ssn),
    "ip": whole(_ip),
    "phone": whole(dialable),
    "dialable": whole(dialable),
    "secret": whole(_secret),
    "code": whole(lambda text: len(digits(text)) >= 3),
}
