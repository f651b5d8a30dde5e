"""The validators that need each country's plan for phone numbers, or its format of IBANs."""

import re

import phonenumbers
from stdnum import iban

from trustgap.guards.rules import validators
from trustgap.guards.rules.validators import among_groups, dialable, digits, may_be_iban, whole

_PLANS = ("GB", "FR", "DE", "AU", "IT", "NL", "CH", "SE", "JP", "IN", "ZA")  # dialled with a leading 0


def _iban(groups: list[str]) -> bool:
    return may_be_iban(groups) and iban.is_valid("".join(groups), check_country=False)


def _phone(text: str) -> bool:
    if not dialable(text):
        return False
    number = re.sub("^00", "+", text)
    try:
        if number[0] == "+":
            return phonenumbers.is_possible_number(phonenumbers.parse(number))
        plans = _PLANS if digits(number)[0] == "0" else ("US",)
        return any(phonenumbers.is_valid_number(phonenumbers.parse(number, plan)) for plan in plans)
    except phonenumbers.NumberParseException:
        return False


VALIDATORS = validators.VALIDATORS | {"iban": among_groups(_iban, most=9), "phone": whole(_phone)}
