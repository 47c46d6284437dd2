"""Which of the Latin code pages a text is in.

They differ in a few letters, which statistics over a whole text do not notice. So each reading is
charged for words of a shape that no language has, and for letters that the text's language lacks.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from statistics import fmean

from singable.lyrics.language import language_scores

# What a language has inside its words, besides a to z.
_WESTERN = {
    "en": "éèë’—…",
    "fr": "àâæçéèêëîïôœùûü’",
    "de": "äöüßé’",
    "es": "áéíñóúü",
    "pt": "àáâãçéêíóôõú’",
    "it": "àèéìòù’",
    "ca": "àçèéíïòóúü’·",
    "nl": "éèëïóö’",
    "sv": "åäöé",
    "fi": "äö",
    "da": "åæøé",
    "no": "åæøéòô",
    "is": "áæðéíóöúýþ",
    "et": "äõöüšž",
}
_CENTRAL = {
    "cs": "áčďéěíňóřšťúůýž",
    "sk": "áäčďéíĺľňóôŕšťúýž",
    "pl": "ąćęłńóśźż",
    "hu": "áéíóöőúüű",
    "hr": "čćđšž",
    "sl": "čšž",
    "ro": "ăâîşţ",
}
_BALTIC = {"lt": "ąčęėįšųūž", "lv": "āčēģīķļņšūž", "et": "äõöüšž"}
_TURKISH = {"tr": "âçğıîöşûü’"}

# Each page's languages, and what it costs to believe that a file is in it.
_PAGES = {
    "cp1252": (_WESTERN, 0.0),
    "cp1250": (_CENTRAL, 1.5),
    "cp1254": (_TURKISH, 1.5),
    "cp1257": (_BALTIC, 2.0),
    "iso8859_2": (_CENTRAL, 2.0),
    "iso8859_15": (_WESTERN, 2.5),
    "mac_roman": (_WESTERN, 2.5),
    "cp850": (_WESTERN, 2.5),
    "cp852": (_CENTRAL, 3.0),
}
_USUAL_PAGE = "cp1252"

_MISSHAPEN = 8.0
_OF_NO_LANGUAGE = 6.0
_ODDLY_MARKED = 4.0
_BORROWED = 3.0
_ACCENTED_CAPITAL = 1.5
_LANGUAGE_WEIGHT = 1.5
_TIE = 1.5
# With this lead the language model, which takes a second to load, would change nothing.
_SAFE_LEAD = 8.0
_MOST_BAD_WORDS = 0.34

_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")
_LETTERS = r"[^\W\d_ºª¹²³¼½¾µƒˆˇ]+"
_SHAPE = re.compile(
    rf"[¡¿«»‘’“”„‚‹—–…´\xa0]*+(?:({_LETTERS}(?:[’‘´—–…·\xad\xa0]{_LETTERS})*+’?)"
    r"[«»‘’“”›—–…´®™†°ºª²\xa0]*|[”›©®°ºª€£¥§•·×½†]*)"
)
# Punctuation that seldom stands there, and is a letter in another page.
_ODD_MARK = re.compile(r"^‚|^”[^”]*$|\w[–‘]\w|\xa0$")
_ALL_ALPHABETS = {*map(frozenset, (_WESTERN | _CENTRAL | _BALTIC | _TURKISH).values())}


def likeliest_latin_pages(rows: bytes, language: str | None) -> list[str]:
    """None if the text is not in Latin letters, and several if it cannot be told which."""
    readings: dict[str, list[str]] = defaultdict(list)
    for page in _PAGES:
        with suppress(UnicodeError):
            readings[rows.decode(page)].append(page)
    costs = {text: _cost(text, readings[text], {}) for text in filter(_is_well_spelt, readings)}
    if len(rivals := _cheapest(costs, _SAFE_LEAD)) > 1:
        costs = {text: _cost(text, readings[text], _doubts(text, language)) for text in rivals}
    pages = [readings[text][0] for text in _cheapest(costs, _TIE)]
    # The usual page has the benefit of the doubt, if at most a borrowed word speaks against it.
    is_usual = pages[:1] == [_USUAL_PAGE] and min(costs.values()) <= _BORROWED + _TIE
    return pages[:1] if is_usual else pages


def _cheapest(costs: Mapping[str, float], margin: float) -> list[str]:
    ranked = sorted(costs, key=costs.__getitem__)
    return [text for text in ranked if costs[text] < costs[ranked[0]] + margin]


def _is_well_spelt(text: str) -> bool:
    words = _accented_words(text)
    bad = sum(_word_cost(word, "") >= _OF_NO_LANGUAGE for word in words)
    plain = len(re.findall("[a-zA-Z]", text))
    return bad <= _MOST_BAD_WORDS * len(words) and len(re.findall(r"[^\W\0-\x7f]", text)) <= plain


def _doubts(text: str, given: str | None) -> Mapping[str, float]:
    """How much less likely each language is than the likeliest."""
    if given:
        return {code: _SAFE_LEAD for codes, _ in _PAGES.values() for code in codes if code != given}
    scores = language_scores(_WORD.findall(text.lower()))
    best = max(scores.values())
    return {code: _LANGUAGE_WEIGHT * (best - score) for code, score in scores.items()}


def _cost(text: str, pages: list[str], doubts: Mapping[str, float]) -> float:
    """By character and not by word, or a manifest would be charged for mixing languages."""
    words_with = defaultdict(list)
    for word in _accented_words(text):
        for character in {character for character in word if not character.isascii()}:
            words_with[character].append(word)

    def spelling(alphabet: str) -> float:
        return sum(
            fmean(_word_cost(word, alphabet) for word in words) * math.sqrt(min(len(words), 4))
            for words in words_with.values()
        )

    return min(
        rarity + doubts.get(code, 0) + spelling(alphabet)
        for alphabets, rarity in map(_PAGES.__getitem__, pages)
        for code, alphabet in alphabets.items()
    )


def _accented_words(text: str) -> set[str]:
    return {word for word in _WORD.findall(text) if not word.isascii()}


def _word_cost(word: str, alphabet: str) -> float:
    shape = _SHAPE.fullmatch(word)
    core = (shape and shape[1]) or ""
    if not shape or _has_odd_case(core):
        return _MISSHAPEN
    inside = {character for character in core.replace("İ", "i").lower() if not character.isascii()}
    if _ODD_MARK.search(word):
        return _ODDLY_MARKED
    capital = _ACCENTED_CAPITAL * (core[:1].isupper() and not core[0].isascii())
    if inside <= set(alphabet):
        return capital
    letters = set(filter(str.isalpha, inside))
    is_spelt = any(letters <= other for other in _ALL_ALPHABETS)
    return (_BORROWED if is_spelt else _OF_NO_LANGUAGE) + capital


def _has_odd_case(word: str) -> bool:
    """As in "cafÈ", "JŽsus" and "ÁOh", but not "McIntyre", "STRAßE" or "d’Été"."""
    return any(
        not part.isascii()
        and not (part[1:].islower() or len(part) == 1 or part.replace("ß", "").isupper())
        and not part.startswith(("Mc", "Mac"))
        for part in re.findall(_LETTERS, word)
    )
