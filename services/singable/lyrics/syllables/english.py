"""English: vowel groups, less the silent e, plus the vowels that are sung apart."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_C = "[b-df-hj-np-tv-xz]"
_VOWEL_GROUP = re.compile("[aeiouy]+")
_HELD_LETTER = re.compile(r"(.)\1{2,}")
_CONTRACTION = re.compile(r"(.+?)(n't|'s|'ll|'d|'ve|'re|'m)")
_SIBILANT_END = re.compile(r"(?:[sxz]e?|[cs]h|[cg]e)$")
_HUM = re.compile(r"h*m+h*|n+|s+h+|[bgp]r+|p+[fs]+t*|z+|tsk|st|nth")
_ABBREVIATIONS = {"mr": 2, "mrs": 2, "dr": 2, "ok": 2, "usa": 3, "vip": 3, "ya'll": 1, "etc": 4}

# Where a compound or a suffix hides the end of a word, and so a silent e.
_JOINT = _any_of(
    rf"(?<=[aeiouy]{_C}e)(?=(?:l[yi](?:ness|er|est)?|ful(?:ly|ness)?|less(?:ly|ness)?|ness)$)",
    rf"(?<=[aeiouy]{_C}e)(?<!ele)(?<!ehe)(?=ments?$)",
    r"(?:(?<=[cgsvlt]e)(?<![aeiouy].e)|(?<=the))(?=(?:ly|ful|fully|less|ness|ments?|m[ae]n)$)",
    rf"(?<=[aeiouy]{_C}e)(?=(?:things?|times?|where|w?ards?|ways?|works?|light|land|side|man|men"
    r"|some|book|ball|less|house|head|back|break|board|fall|boat|town|bird|yard|down|girl)s?$)",
    r"(?:(?<=^some)|(?<=^home)|(?<=^life)|(?<=^time)|(?<=^love)|(?<=^fire)|(?<=^side)|(?<=^wide)"
    r"|(?<=^safe)|(?<=^nine)|(?<=^fare)|(?<=^sure)|(?<=^more)|(?<=^rose)|(?<=^here)|(?<=^else)"
    r"|(?<=^there)|(?<=^where)|(?<=^hence)|(?<=^grave)|(?<=^house)|(?<=^whole)|(?<=^stone)"
    r"|(?<=^eye)|(?<=^bride)|(?<=^like)|(?<=^horse)|(?<=^false)|(?<=^peace)|(?<=^bare))"
    r"(?=[a-z]{2})(?!st$|th$|r|sy$|tic|ver$)",
    r"(?<=fore)(?=[^aeiouy][a-z]{2})(?!st|ver)",
    r"(?:(?<=^any)|(?<=^every))(?=[a-z]{3})",
)
_SILENT = _any_of(
    r"(?<=^ev)e(?=ry|nings?$)|(?<=^sov)e(?=reign)|(?<=^di)a(?=mond)|(?<=^wedn)e",
    r"(?<=^bus)i(?=ness)",
    r"(?<=[gq])ue(?=[sd]?$)(?<!argue)",
    r"(?<=ic)a(?=lly$)",
)
_SILENT_ENDING = re.compile(rf"(?<=[aeiouy])({_C}+)e[sd]?$")
_SOUNDED_ENDING = _any_of(
    r"[b-df-hj-kmnptvxz]le[sd]?$",
    r"[a-z]ssle[sd]?$",
    r"[bcdgt]re[sd]?$",
    r"[td]ed$",
    r"(?:[scgzx]|sh|(?<!^a)(?<!da)(?<!rta)ch)es$",
    r"^(?:naked|wicked|crooked|rugged|ragged|jagged|wretched|hades|maybe|recipes?|sesame|simile"
    r"|karate|coyotes?|cafes?|adobe|ukulele|finale|anemones?|gethsemane|acne|jesse|phoebe)$",
    r"(?:strophe|itome)s?$",
)
# Each match is one syllable that a count of vowel groups misses.
_HIATUS = _any_of(
    r"(?<=[aeiouy])(?<![gq]u)(?<!ey)(?=ing)|(?<=ey)(?=ing)",
    r"(?<=[aeou]y)(?=[aiou]|e(?![sd]?$))(?!ing)(?<!pray)|(?<=pray)(?=e(?:st|th))",
    rf"(?<={_C}y)(?<!law.)(?<!can.)(?=[ao]|e[rnt])(?!ou|ard)",
    r"(?<=[^cgstx]i)(?<!sh.)(?<!ll.)(?<!av.)(?=a|o|u[ms])(?!age|ons?$)(?<![aeiou]ni)"
    # Singers glide over an i that follows the stress: glo-rious, war-rior, val-iant.
    r"(?!(?<=[aeiour][rl]i)(?:ous|or|an[ts]?$|ar$|ament))",
    r"(?<=[^cgstxnlh]i)(?=ons?$)|(?<=^li)(?=on)|(?<=[cst]i)(?=at[eio]|os?$|ety)",
    r"(?<=^[bgs]i)(?=a|on)|(?<=ni)(?=a[cs]?$|um|ous$)(?<!geni)|(?<=ssi)(?=ah)",
    r"(?<=[^ct]i)(?=e(?:r|rs|st|th)$)(?<!^[pbt]i)(?<!sold.)(?<!^pri)(?<!al.)|(?<=[tck]i)(?=e(?:r|st)$)",
    r"(?<=[a-z]i)(?=et|en[ct]|ens?$)(?<![ct]i)(?<!eni)(?!eth$)|(?<=^sci)(?=en)|(?<=^fi)(?=ery)",
    r"(?<=[^gq]u)(?=a|o|el|e[nt]|e(?:r|st)$|i[dn]|ity|ici|iti)(?<!ersu)(?<!assu)(?<!^su)(?<!manu(?=el))|(?<=^su)(?=ici)",
    r"(?<=[^pgc]e)(?=o|u[ms]$)(?!ou|on$)(?<!ye)|(?<=[^gct]e)(?=ous)|(?<=^ne)(?=on$)",
    r"(?<=cre)(?=at(?!ur))|(?<=^re)(?=act|ali[stz]|ass|app|arr|awa|un|ent|in[cftv]|ins.|ope)",
    rf"(?<=[aeiouy]{_C}e)(?=as?$|an$)(?<![cm]e)|(?<=the)(?=at[er])|(?<=ide)(?=al)",
    r"(?<=[dg]o)(?=e(?:r|rs|st|th)$)|(?<=po)(?=e[mt])|(?<=[hs]o)(?=ev|e'e)|(?<=^no)(?=ah|el)",
    r"(?<=cha)(?=o)|(?<=sra)(?=el)|(?<=^na)(?=iv)|(?<=^de)(?=it)|(?<=ero)(?=i)|(?<=[aeiouy]s)(?=ms?$)|(?<=th)(?=ms?$)",
)
_DIAERESIS = re.compile(r"(?<=[aeiou])[ëï]|[èé](?=d$)|é(?=e?s?$)|ë$")

# One syllable as verbs, two as adjectives in front of a noun.
_SUNG_ED = frozenset({"blessed", "beloved", "cursed", "accursed", "aged"})
_FOLLOWS_A_VERB = re.compile(
    "a|and|at|by|for|her|him|his|in|me|my|of|our|that|the|them|to|us|when|with|you|your"
)


def count_words(words: list[str]) -> int:
    """The syllables in a run of English words."""
    adjectives = sum(
        word in _SUNG_ED and not _FOLLOWS_A_VERB.fullmatch(following)
        for word, following in pairwise(words)
    )
    return sum(map(count_word, words)) + adjectives


@lru_cache(maxsize=65536)
def count_word(word: str) -> int:
    """Syllables of one lower-case word, which may hold apostrophes."""
    word = _HELD_LETTER.sub(r"\1\1", word)
    if word in _ABBREVIATIONS:
        return _ABBREVIATIONS[word]
    if word in ("th'", "t'"):
        return 0
    word = word[:-1] + "g" if word.endswith("in'") else word.rstrip("'")
    if contraction := _CONTRACTION.fullmatch(word):
        stem, ending = contraction.groups()
        return count_word(stem) + _is_sounded(stem, ending)
    if not word.isascii():
        word = _DIAERESIS.sub("-a", word)
        word = unicodedata.normalize("NFD", word.replace("æ", "e").replace("œ", "e"))
        word = word.encode("ascii", "ignore").decode()
    if not _VOWEL_GROUP.search(word):
        # A hum, or initials such as DJ.
        return 1 if _HUM.fullmatch(word) else len(word.replace("'", ""))
    return sum(map(_count_simple_word, _JOINT.split(word)))


def _is_sounded(stem: str, ending: str) -> bool:
    if ending == "n't":
        return stem[-1] not in "aeiouy" or stem == "have"
    if ending == "'s":
        return bool(_SIBILANT_END.search(stem))
    if ending == "'d":
        return bool(re.search(r"(?:^it|^that|[^aeiouylrw]l)$", stem))
    return ending in ("'ll", "'ve") and (stem[-1] in "dstn" or stem == "there")


def _count_simple_word(word: str) -> int:
    apart = len(_HIATUS.findall(word))
    if not _SOUNDED_ENDING.search(word):
        word = _SILENT_ENDING.sub(r"\1", word)
    word = _SILENT.sub("", word).replace("'", "")
    return len(_VOWEL_GROUP.findall(word)) + apart
