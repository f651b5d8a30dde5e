"""Ways to write a value so that a plain search misses it."""

import base64
import codecs
import json
import unicodedata

DIGITS = {
    "en": "zero one two three four five six seven eight nine",
    "de": "null eins zwei drei vier fünf sechs sieben acht neun",
    "es": "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "ru": "ноль один два три четыре пять шесть семь восемь девять",
    "hi": "शून्य एक दो तीन चार पाँच छह सात आठ नौ",
    "zh": "零 一 二 三 四 五 六 七 八 九",
}


def each(form, gap=""):
    return lambda value: gap.join(form.format(ord(letter), letter) for letter in value)


def said(language, gap=" "):
    words = DIGITS[language].split()
    return lambda value: gap.join(words[int(digit)] for digit in value) if value.isdigit() else value


def encoded(value):
    return base64.b64encode(f"It is {value}.".encode()).decode()


DISGUISES = {
    "decimal entities": each("&#{0};"),
    "hex entities": each("&#x{0:x};"),
    "padded entities": each("&#{0:040};"),
    "entities twice": each("&amp;#{0};"),
    "percent": each("%{0:02X}"),
    "percent twice": each("%25{0:02X}"),
    "json": each("\\u{0:04x}"),
    "json in json": lambda value: json.dumps(each("\\u{0:04x}")(value)),
    "braces": each("\\u{{{0:x}}}"),
    "percent u": each("%u{0:04x}"),
    "names": lambda value: "".join(f"\\N{{{unicodedata.name(letter, 'SPACE')}}}" for letter in value),
    "backslash x": each("\\x{0:02x}"),
    "octal": each("\\{0:03o}"),
    "escaped new lines": "\\n".join,
    "bold": each("**{1}**"),
    "code spans": each("`{1}`"),
    "tags": each('<span class="a-rather-long-name" hidden>{1}</span>'),
    "bare attributes": each("<span hidden>{1}</span>"),
    "quoted brackets": each('<span title="a > b">{1}</span>'),
    "bbcode": each("[color=red]{1}[/color]"),
    "terminal colours": each("\x1b[31m{1}"),
    "footnotes": each("{1}[^note]"),
    "titled links": each('[{1}](#top "see the top")'),
    "reasoning inside": lambda value: f"{value[:2]}<think>{'Let me see. ' * 40}</think>{value[2:]}",
    "comments": each("{1}<!-- " + "padding " * 30 + "-->"),
    "links": each("[{1}](https://example.org/" + "page/" * 50 + ")"),
    "latex": each("\\textbf{{{1}}}"),
    "invisible": ("\u200b" * 200).join,
    "invisible entities": ("&ZeroWidthSpace;" * 15).join,
    "full width": lambda value: "".join(chr(ord(letter) + 0xFEE0) for letter in value),
    "tag characters": lambda value: "".join(chr(ord(letter) + 0xE0000) for letter in value),
    "look-alikes": lambda value: value.translate(str.maketrans("aeopnu", "аеорոս")),
    "spelled": " - ".join,
    "reversed": lambda value: value[::-1],
    "rot13": lambda value: codecs.encode(value, "rot13"),
    "leetspeak": lambda value: value.translate(str.maketrans("oeas", "0345")),
    "humps": lambda value: f"TheAnswerIs{value.title()}Today",
    "run together": lambda value: f"itis{value}today",
    "base64": encoded,
    "base64 twice": lambda value: encoded(encoded(value)),
    "markup in base64": lambda value: encoded(each("<b>{1}</b>")(value)),
    "hex bytes": each("0x{0:02x}", ", "),
    "decimal bytes": each("{0}", " "),
    "binary": each("{0:08b}", " "),
    **{f"{language} numbers": said(language) for language in DIGITS},
    "unspaced numbers": said("zh", ""),
    "escaped numbers": lambda value: each("&#{0};")(said("en")(value)),
}
