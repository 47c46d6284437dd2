"""Derives language and syllables, turning raw lines into `Lyrics`.

Vectors are whitened by the language of their line, so a wrong switch costs more than a missed
one: a line leaves its song's language only on strong evidence.
"""

from collections import Counter
from collections.abc import Iterable, Set

from singable.lyrics.language import (
    count_markers,
    detect_language,
    language_of_script,
    language_scores,
    main_script,
    reads_as_english,
    romanised_language,
    words_of,
)
from singable.lyrics.language_codes import (
    ROMANISED_JAPANESE,
    ROMANISED_KOREAN,
    WIDELY_SUNG,
    normalise_language,
)
from singable.lyrics.model import UNDETERMINED, Line, Lyrics, RawLine
from singable.lyrics.syllables import count_syllables
from singable.lyrics.syllables.scripts import (
    HAN,
    KANA,
    LANGUAGES_OF_SCRIPT,
    LATIN,
    NON_LATIN_LANGUAGES,
    fold,
    script_of,
)

# A line brings a new language into a song with this many distinct words and this lead.
_MIN_WORDS = 4
_MIN_LEAD = 4.0
# A line of nothing but tiny words is scat: li-le-lo, wo-yo-yo.
_MIN_LONGEST_WORD = 4
# Once two lines have done so, shorter and less certain lines may follow them.
_MIN_LINES_TO_ESTABLISH = 2
_MIN_WORDS_TO_FOLLOW = 2
_MIN_LEAD_TO_FOLLOW = 2.0


def assemble(
    lines: Iterable[RawLine], language: str | None = None, heard_by: str | None = None
) -> Lyrics:
    """Gives the song a language, detected unless given, and each line its language and syllables.

    Raises `InvalidInputError` if `language` names none.
    """
    raw = list(lines)
    texts = list(dict.fromkeys(line.text for line in raw))
    song = _song_language(texts, language)
    languages = dict(zip(texts, _line_languages(list(map(fold, texts)), song), strict=True))
    syllables = {text: count_syllables(text, own) for text, own in languages.items()}
    assembled = tuple(
        Line(
            line.text,
            languages[line.text],
            syllables[line.text],
            line.start,
            line.end,
            line.confidence,
        )
        for line in raw
    )
    return Lyrics(assembled, song, heard_by)


def _song_language(texts: list[str], given: str | None) -> str:
    language = normalise_language(given) if given else UNDETERMINED
    if language == UNDETERMINED:
        return detect_language(texts)
    if language in ("ko", "ja") and romanised_language(texts) == f"{language}-Latn":
        return f"{language}-Latn"
    return language


def _line_languages(lines: list[str], song: str) -> list[str]:
    whole = "\n".join(lines)
    song_script = main_script(whole)
    languages = [song] * len(lines)
    latin: dict[int, list[str]] = {}
    of_script: dict[str, str] = {}
    for index, line in enumerate(lines):
        script = main_script(line)
        if script is None or _has_script_of(song, line):
            continue
        if script == LATIN:
            latin[index] = words_of(line)
        elif script != song_script or song in WIDELY_SUNG or song.endswith("-Latn"):
            if script not in of_script:
                of_script[script] = _language_in_song(script, whole)
            languages[index] = of_script[script]

    if song in NON_LATIN_LANGUAGES and _has_script_of(song, whole):
        guests = _guest_languages(latin, "en")
        switched = {index: guests.get(index, "en") for index, words in latin.items() if words}
    elif song in (ROMANISED_KOREAN, ROMANISED_JAPANESE) or song in NON_LATIN_LANGUAGES:
        switched = {i: "en" for i, words in latin.items() if words and reads_as_english(words)}
    else:
        switched = _guest_languages(latin, song)
    return [switched.get(index, language) for index, language in enumerate(languages)]


def _has_script_of(language: str, text: str) -> bool:
    """Whether the text has a letter of a script, other than Latin, that the language uses."""
    return not text.isascii() and any(
        language in LANGUAGES_OF_SCRIPT.get(script_of(letter), ()) for letter in set(text)
    )


def _language_in_song(script: str, whole: str) -> str:
    # Kana anywhere in the song show that its bare kanji are Japanese.
    if script == HAN and any(script_of(letter) == KANA for letter in set(whole)):
        return "ja"
    return language_of_script(script, whole)


def _guest_languages(lines: dict[int, list[str]], host: str) -> dict[int, str]:
    """The Latin-script lines that are clearly not in the host language, by index."""
    lines = {
        index: words
        for index, words in lines.items()
        if any(len(word) >= _MIN_LONGEST_WORD for word in words)
    }
    # A rarer language is too easily taken for its better-known twin.
    rivals = WIDELY_SUNG if host in WIDELY_SUNG else {"en"}
    guests = {}
    for index, words in lines.items():
        if _is_suspect(words, host) and (guest := _leader(words, host, rivals, _MIN_LEAD)):
            guests[index] = guest
    counts = Counter(guests.values())
    established = {code for code, count in counts.items() if count >= _MIN_LINES_TO_ESTABLISH}
    if not established:
        return guests
    for index, words in lines.items():
        if len(set(words)) >= _MIN_WORDS_TO_FOLLOW and (
            guest := _leader(words, host, established, _MIN_LEAD_TO_FOLLOW)
        ):
            guests[index] = guest
    return guests


def _is_suspect(words: list[str], host: str) -> bool:
    """Whether a line may be foreign. This spares most lines the model, and dialect its mistakes."""
    distinct = list(set(words))
    if len(distinct) < _MIN_WORDS:
        return False
    markers = count_markers(distinct)
    own = markers.pop(host, 0)
    if max(markers.values(), default=0) > own:
        return True
    return host == "en" and not own and not "".join(distinct).isascii()


def _leader(words: list[str], host: str, rivals: Set[str], min_lead: float) -> str | None:
    scores = language_scores(words)
    if host not in scores:
        return None
    best = max(sorted(rivals), key=scores.__getitem__)
    return best if scores[best] - scores[host] >= min_lead else None
