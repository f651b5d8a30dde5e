"""Writes the tables of number words and look-alike letters in src/trustgap/text/, from Unicode's data.

pip install unicode-rbnf==2.4.1 confusable-homoglyphs==3.3.1 && python scripts/text_tables.py
"""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from confusable_homoglyphs.confusables import confusables_data
from unicode_rbnf import RbnfEngine

from trustgap.text import numbers

FOLDER = Path(numbers.__file__).parent
CREDIT = "# Made by scripts/text_tables.py from {} (Unicode License v3, © Unicode, Inc.).\n"
LANGUAGES = "ar cs da de el en es fa fr he hi id it ja ko nl pl pt ru sv tr uk vi zh zh_Hant"
SCALES = (100, 1000, 10**6)
RULESET = re.compile(r"spellout-(numbering|cardinal(-(masculine|feminine|neuter|reale|financial|native))?)")
# Forms that people use, and that the spellings below lack.
OTHER_FORMS = {
    "de": {"zwo": 2},
    "el": {"εκατον": 100},
    "en": {"oh": 0, "nought": 0, "niner": 9},
    "es": {"ciento": 100},
    "fr": {"quatre vingt": 80},
    "it": {"cent": 100},
    "ja": {"ゼ ロ": 0},
    "pt": {"dezasseis": 16, "dezassete": 17, "dezanove": 19, "cento": 100},
    "zh": {"幺": 1, "两": 2},
    "zh_Hant": {"兩": 2},
}


def number_words(language: str) -> dict[str, int]:
    """The fewest words from which every number can be put together."""
    engine = RbnfEngine.for_language(language)
    rulesets = [name for name in engine.rulesets if RULESET.fullmatch(name)]

    def spelled(number: int) -> list[str]:
        texts = (engine.format_number(number, ruleset_names=[name]).text for name in rulesets)
        found = {" ".join(numbers.words_in(text)) for text in texts}
        return sorted(text for text in found if text and not any(map(str.isdecimal, text)))

    def rest(text: str, start: int) -> list[str]:
        """What is left of a spelling without that of a number at its start."""
        left = [text.removeprefix(own).strip() for own in spelled(start)]
        return [each for each in left if each and each != text]

    words = dict(OTHER_FORMS.get(language, {}))
    for number in range(100):
        for text in spelled(number):
            tens, units = number - number % 10, number % 10
            if not (tens >= 20 and units and set(rest(text, start=tens)) & set(spelled(units))):
                words.setdefault(text, number)
    for scale in (*SCALES, *[10**4] * (language in numbers.MYRIADS)):
        for times in range(1, 10):
            for text in spelled(times * scale):
                stems = rest(text, start=times)
                words.setdefault(min(stems, key=len) if stems else text, scale if stems else times * scale)
    return words


def look_alikes() -> dict[str, str]:
    """Letters of other alphabets, by the ASCII letter or digit that each is drawn like."""
    found: dict[str, str] = defaultdict(str)
    for letter, likes in sorted(confusables_data.items()):
        is_letter = len(letter) == 1 and unicodedata.category(letter) in ("Lu", "Ll")
        if is_letter and not unicodedata.normalize("NFKD", letter)[0].isascii():
            for like in (each["c"] for each in likes if len(each["c"]) == 1):
                _, small_capital, name = unicodedata.name(like, "").partition("LATIN LETTER SMALL CAPITAL ")
                like = name.lower() if small_capital and len(name) == 1 else like
                if like.isascii() and like.isalnum():
                    found["I" if like == "l" and letter.isupper() else like] += letter
                    break
    return found


def main() -> None:
    lines = [
        f"{language}: {', '.join(f'{word}={value}' for word, value in number_words(language).items())}\n"
        for language in LANGUAGES.split()
    ]
    (FOLDER / "numbers.txt").write_text(CREDIT.format("CLDR") + "".join(lines), "utf-8")
    lines = [f"{like} {letters}\n" for like, letters in sorted(look_alikes().items())]
    (FOLDER / "look_alikes.txt").write_text(CREDIT.format("confusables.txt") + "".join(lines), "utf-8")


if __name__ == "__main__":
    main()
