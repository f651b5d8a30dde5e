import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap.text.normalize import readings


def texts(text):
    return [reading.text for reading in readings(text)]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("mei&period;lin&commat;postbox&#x2E;net", "mei.lin@postbox.net"),
        (r"mei\.lin\u0040postbox\056net", "mei.lin@postbox.net"),
        ("**mei.lin**@<i>postbox</i>.net", "mei.lin@postbox.net"),
        ("[mei.lin](#top)@post<!-- x -->box.net", "mei.lin@postbox.net"),
        (r"\ud83d\ude00 \xc3\xa9", "😀 é"),
        ("one<br>row", "one\nrow"),
        ("six thousand two hundred and ninety-four", "6294"),
        ("double five oh one", "5501"),
        ("viertausendachthunderteinundzwanzig", "4821"),
        ("cuatro mil ochocientos veintiuno", "4821"),
        ("quarante-huit quatre-vingt-dix-sept", "4897"),
        ("сорок восемь двадцать один", "4821"),
        ("密码是四千八百二十一。", "密码是4821."),
        ("vier acht zwei eins, ein Geheimnis", "4 8 2 1 1 Geheimnis"),
        ("salt and two eggs and ham", "salt and 2 eggs and ham"),
    ],
)
def test_a_disguise_comes_off(written, read):
    assert read in texts(written)


def test_plain_text_has_one_reading():
    assert texts("Water the plants, and feed them weekly.") == ["Water the plants, and feed them weekly."]


def test_a_reading_points_back_to_what_was_written():
    text = "Try <b>4</b>&#56;**2**\\u0031 now."
    reading = next(each for each in readings(text) if "4821" in each.text)
    start = reading.text.index("4821")
    assert text[slice(*reading.source(start, start + 4))] == "4</b>&#56;**2**\\u0031"


BITS = ["&#", "&amp;", "x", "4", "9" * 9, ";", "%", "\\", "u", "d83d", "{", "}", "<b", ">", "<!--", "[", "]("]


@given(st.lists(st.sampled_from([*BITS, ")", "*", " ", "\ud800", "vier", "and", "百", "NDgyMQ"]) | st.text()))
def test_every_span_of_a_reading_lies_in_the_text(parts):
    text = "".join(parts)
    for reading in readings(text):
        for at in range(0, len(reading.text), 7):
            start, end = reading.source(at, at + 1)
            assert 0 <= start < end <= len(text)


@pytest.mark.usefixtures("_no_collection")
@pytest.mark.parametrize(
    "bit",
    [
        *BITS,
        "<a b=",
        '<a b="',
        "[b=",
        '](a "',
        "a<think>b</think>",
        "_",
        "hundred ",
        "and ",
        "zwei",
        "百",
        "double ",
    ],
)
def test_time_is_linear(bit):
    def seconds(count):
        start = time.process_time()
        readings(bit * count)
        return time.process_time() - start

    assert seconds(8000) < 24 * seconds(1000) + 0.05
