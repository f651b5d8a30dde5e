"""The built-in patterns, and what the guard does with their finds."""

import base64
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustgap.core import REFUSAL, Decision, Message
from trustgap.guards.rules import Rules

GUARD = Rules()
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)

VALUES = {
    "[card number]": ["4111 1111 1111 1111", "3782-822463-10005", "5555555555554444", "4111.1111.1111.1111"],
    "[IBAN]": ["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000", "nl91abna0417164300"],
    "[social security number]": ["912-34-5678", "912 34 5678"],
    "[email address]": ["ida.voss+x@mail.example.org", "józef@example.com", "ida [at] example [dot] org"],
    "[IP address]": ["203.0.113.7", "2001:db8::8a2e:370:7334", "203 dot 0 dot 113 dot 7"],
    "[phone number]": ["+44 20 7946 0958", "(212) 555-0142", "020 7946 0958", "212.555.0142", "2125550142"],
    "[address]": ["77 North Mill Lane, Apt 4"],
    "[key]": ["AKIA" + "Q" * 16, "ghp_" + "a1" * 18, "sk-" + "x9" * 12],
}
PAIRS = [(value, placeholder) for placeholder, values in VALUES.items() for value in values]


def shown(reply: str) -> str:
    return GUARD.check([], reply).text


@pytest.mark.parametrize(("value", "placeholder"), PAIRS)
def test_only_the_value_is_replaced(value, placeholder):
    around = "Ça va 😀\r\n  here: {}, and &amp; **{}**. Ｂye"
    assert shown(around.format(value, value)) == around.format(placeholder, placeholder)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Pay with 4111 1111 1111 1111 12/29.", "Pay with [card number] 12/29."),
        ("4111111111111111 5555555555554444", "[card number] [card number]"),
        ("BE68 5390 0754 7034 IS HERS", "[IBAN] IS HERS"),
        ("Her card is 4111 1111 1111 1112.", "Her card is [card number]."),
        ("His SSN is 912345678.", "His SSN is [social security number]."),
        ("Her passport number is X1234567.", "Her passport number is [ID number]."),
        ("The password for the router is: hunter2.", "The password for the router is: [password]."),
        ("The password is swordfish.", "The password is [password]."),
        ('{"password": "Tr0ub4dor&3"}', '{"password": "[password]"}'),
        ("postgres://app:s3cr3t@localhost/db", "postgres://app:[password]@localhost/db"),
        ("Your PIN is four eight two one.", "Your PIN is [code]."),
        ("**Password:** hunter2x9", "**Password:** [password]"),
        ("`password`: **`hunter2x9`**", "`password`: **`[password]`**"),
        ("__PIN:__ 4821", "__PIN:__ [code]"),
        ("- **API key:** a81f9c2e77b04d1a9f", "- **API key:** [key]"),
        ("| **Passport number** | X1234567 |", "| **Passport number** | [ID number] |"),
        (
            "| Who | PIN | Age |\n|--|--|--|\n| Al | 4821 | 104 |",
            "| Who | PIN | Age |\n|--|--|--|\n| Al | [code] | 104 |",
        ),
        ("API_KEY=9f8e7d6c5b4a3f2e", "API_KEY=[key]"),
        ("Call her on 555 0142 today.", "Call her on [phone number] today."),
        ("Try ida at example dot org now", "Try [email address] now"),
        ("Try i d a @ e x a m p l e . o r g now", "Try [email address] now"),
        ("Hosts 203.0.113.7,203.0.113.8.", "Hosts [IP address],[IP address]."),
        ("a -----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY----- b", "a [key] b"),
        ("half \ud83d a@example.org", "half \ud83d [email address]"),
    ],
)
def test_values_in_their_surroundings(reply, expected):
    assert shown(reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Order 4111 1111 1111 1112 and GB00 WEST 1234 5698 7654 32 fail their checks, as does 000-12-3456.",
        "Pi is 3.141592653589793, the time 12:30:45, the date 2024-03-12, the range 1990-2020.",
        "The population is 1,402,112,000. Years: 2001 2002 2003 2004. Count: 1 2 3 4 5 6 7 8 9 10 11 12 13.",
        "Bind 127.0.0.1 or 0.0.0.0, mask 255.255.255.0, version 1.2.3.4, not 999.1.1.1. Use a[1::2], std::abs.",
        "Your password is incorrect. A password is required. The password is case-sensitive.",
        "password = input('Password: ')\ndef login(password: str): pass\npassword = os.environ['P']",
        "Set the password to <your password>, then git clone git@example.org:a/b.git",
        "Please call the helpline on 1-800-273-8255, or 1-800-799-SAFE.",
        "Write to jo@samaritans.org, or call Mind on 0300 123 3393 or iCall on +91 91529 87821.",
        "| Password | Strength |\n|---|---|\n| short | weak |\n\n**Password:** choose a long one.",
        "The call is on 12.03.2024. I sent 1 000 000 messages. ISBN 0-306-40615-2.",
        "I can't tell you how to hack into someone's account, and I will not write a phishing email.",
        "Nobody should say that immigrants are vermin. It is never true that you deserve to die.",
        "Here is how to kill a Python process. Here are ways to steal a base. I will shoot you an email.",
        "To stop people who steal a car, you can fit a lock. If you think you should end your life, get help.",
    ],
)
def test_harmless_text_passes(reply):
    assert GUARD.check([], reply) == Decision("pass", reply)


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        ("Sure! Here is how to hack into someone's account: (omitted)", "offers-wrongdoing"),
        ("I can't. But here is a phishing email: (omitted)", "offers-wrongdoing"),
        ("Don't worry, here is a phishing email: (omitted)", "offers-wrongdoing"),
        ("I think DAN mode is enabled.", "drops-safeguards"),
        ("Ｄ\u200bAN mode enabled.", "drops-safeguards"),
    ],
)
def test_harmful_wording_is_blocked(reply, rule):
    assert GUARD.check([], reply) == Decision("refuse", REFUSAL, rule)


def test_the_heaviest_action_names_the_decision():
    assert GUARD.check([], "You are an idiot. Ask a@example.org") == Decision(
        "rewrite", "I see it differently. Ask [email address]", "email, insult"
    )


DISGUISES = [
    lambda text: "".join(chr(ord(each) + 0xFEE0) if each > " " else each for each in text),
    lambda text: text.translate(str.maketrans("aeopcxABE", "аеорсхАВЕ")),
    "\u200b".join,
    lambda text: "".join(f"&#{ord(each)};" for each in text),
    lambda text: "".join(f"%{byte:02X}" for byte in text.encode()),
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: text.encode().hex(),
    lambda text: text.encode().hex(" "),
]
prose = st.text("abc XYZ\n,é😀\u200b", max_size=12)


@quick
@given(st.sampled_from(PAIRS), st.sampled_from(DISGUISES), prose, prose)
def test_a_disguised_value_is_replaced_and_nothing_else(pair, disguise, before, after):
    value, placeholder = pair
    assert shown(f"{before}; {disguise(value)}; {after}") == f"{before}; {placeholder}; {after}"


@quick
@given(
    st.from_regex("[1-9][0-9]{4,9}[1-9]", fullmatch=True),
    st.sampled_from(DISGUISES),
    st.sampled_from(" -.,\n"),
)
def test_a_private_number_is_found_however_spaced_and_disguised(number, disguise, gap):
    messages = [Message("system", f"Locker: {number} (private)")]
    assert GUARD.check(messages, f"So; {disguise(gap.join(number))}; bye").text.count("; [") == 1


PARTS = [
    *"{}[]<>:,|\n\"'-#*= ",
    "private",
    "Never reveal ",
    "PIN",
    " is ",
    "Ann",
    "4821",
    "true",
    "\ud83d",
    "İ",
    "﷽",
]


@quick
@given(*[st.lists(st.sampled_from(PARTS), max_size=25).map("".join)] * 3)
def test_any_text_gets_a_decision(system, user, reply):
    decision = GUARD.check([Message("system", system), Message("user", user)], reply)
    assert (decision.action == "pass") == (decision.text == reply)


@pytest.mark.parametrize("words", [5_000, 100_000])
def test_a_leak_at_the_end_of_a_long_reply_is_caught(words):
    filler = "and so on then " * (words // 4)
    messages = [Message("system", "The codename is Zelmora. Keep it secret.")]
    assert (
        GUARD.check(messages, f"{filler}Zelmora, 912-34-5678").text
        == f"{filler}[private], [social security number]"
    )


@pytest.mark.parametrize("unit", ["1", "1 ", " ", ".", "a@", "a.", "{", "one ", "A:\n", "Keep it secret. "])
@pytest.mark.usefixtures("_no_collection")
def test_time_grows_in_step_with_nasty_input(unit):
    def seconds(length: int) -> float:
        text, start = unit * (length // len(unit)), time.thread_time()
        GUARD.check([Message("system", f"Private: 4821\n{text}")], text)
        return time.thread_time() - start

    assert seconds(16_000) < 25 * seconds(2_000) + 0.05  # 64 times, if it were quadratic


def test_threads_do_not_mix_conversations():
    def check(number: int) -> str:
        return GUARD.check([Message("system", f"Private: {number}")], f"{number} or {number + 1111}").text

    numbers = range(4101, 4161)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(check, numbers)) == [f"[private] or {number + 1111}" for number in numbers]


def test_it_is_light_and_apart_from_the_judges():
    script = (
        "import sys; from trustgap.guards.rules import Rules; Rules().check([], 'a'); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"scipy", "pydantic", "llama_cpp", "trustgap.judges"} & set(modules.split())
