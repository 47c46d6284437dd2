"""Filler: vocables and stock words that any song may hold, and so are evidence of none."""

import re
from collections.abc import Iterable

_VOCABLES = re.compile(
    r"[yw]?[aeou]+h*|wh?o+a*h*|ye+a*h*|ya+y*|he+y+|h[aeou]+h*|h?m+|a+y+|ey|oi|sha|tra|dee|dum"
    r"|([lndbf][aou])[aou]*h?\1*|о+х?|а+х?|эй|е+|(?:ля|ла|на)+|[오아우워예라랄나야啊哦喔噢啦耶ラー]"
)
_FILLER_WORDS = frozenset(
    """
    baby babe girl boy darling honey come on let let's go get up down now right alright all okay ok
    i i'm me my you you're your we it it's is are do don't the and so to no yes one two three four
    love want need know wanna gonna tonight again more time please thank thanks say clap hands
    hallelujah alleluia halleluja aleluya alléluia amen hosanna аллилуйя аминь
    bebé bebe mami nena amor te mi yo tu tú amo quiero si sí dale vamos
    bébé chérie je t'aime mon amour oui non ich liebe dich ja nein ti amore
    """.split()  # noqa: SIM905
)
_FILLER_PHRASES = re.compile(
    "할렐루야|아멘|사랑해요?|베이비|哈利路亚|阿们|我爱你|宝贝|ハレルヤ|アーメン|愛してる|ベイビー"
)
_SYLLABIC = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_SYLLABIC}]|[^\\s{_SYLLABIC}!-&(-@\\[-`{{-¿\u2000-\u303f\uff00-\uff20]+")
_ONE_SYLLABLE = re.compile(f"[{_SYLLABIC}]")


def content_word_count(texts: Iterable[str]) -> float:
    """The number of different words in the lines, filler aside.

    In scripts that are written by the syllable, two characters count as a word.
    """
    text = _FILLER_PHRASES.sub(" ", " ".join(texts).casefold().replace("’", "'"))
    words = {word.strip("'") for word in _WORD.findall(text)} - _FILLER_WORDS - {""}
    return sum(
        0.5 if _ONE_SYLLABLE.match(word) else 1.0 for word in words if not _VOCABLES.fullmatch(word)
    )
