"""Korean rhyme: the last syllable's vowel and closing consonant, or the last two vowels."""

from singable.analysis.rhyme.sound import Ending

_FIRST_SYLLABLE = ord("가")
# In Unicode's order, as they are sung: a glide does not change a rhyme, and ㅐ is ㅔ.
_VOWELS = "ㅏㅔㅏㅔㅓㅔㅓㅔㅗㅏㅔㅔㅗㅜㅓㅔㅣㅜㅡㅣㅣ"
_CLOSINGS = " ㄱㄱㄱㄴㄴㄴㄷㄹㄱㅁㄹㄹㄹㅂㄹㅁㅂㅂㄷㄷㅇㄷㄷㄱㄷㅂㄷ"


def is_hangul(word: str) -> bool:
    return "가" <= word[-1] <= "힣"


def ending(word: str) -> Ending:
    codes = [divmod(ord(syllable) - _FIRST_SYLLABLE, len(_CLOSINGS)) for syllable in word[-2:]]
    vowels = "".join(_VOWELS[opening % len(_VOWELS)] for opening, _ in codes)
    closing = _CLOSINGS[codes[-1][1]]
    near = {vowels} if len(vowels) == 2 else set()
    if closing in "ㄴㅁㅇ":
        near.add(vowels[-1] + "ㄴ")
    return Ending("ko", {vowels[-1] + closing}, near)
