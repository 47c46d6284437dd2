"""Hallucinations: text that Whisper writes over music although nobody sang it.

It learned from subtitles, so it fills instrumental passages with what subtitles show there.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from singable.lyrics.model import RawLine
from singable.lyrics.words import split_words
from singable.transcription.heard_words import distinct_words, plain_text
from singable.transcription.segments import Segment

# A real chorus is often sung four times over, and a fifth copy tells a matcher nothing new.
MAX_REPEATS = 4
# Alone in a window, one or two words ("you", "Thank you", "The End") are nearly always invented.
_MIN_WINDOW_WORDS = 3
# The longest phrase, in words, whose repeats within one segment are counted.
_MAX_PHRASE_WORDS = 12

# How the commonest hallucinations begin. With these banned, Whisper may write the sung words.
OPENINGS = (
    *(" Music", " music", " Musique", " Música", " Musik", " BGM", " 🎵", " ...", " Thanks"),
    *(" Sous", " Subt", " Untertitel", " Abonnez", " Merci", " Gracias", " ¡", "字", "ご"),
)

# Patterns are matched against `plain_text`. A credit gives itself away anywhere in a segment.
_CREDIT = re.compile(
    r"""
    \b(subtitles?|subtitled|subs|captions?|captioned|captioning|transcribed|transcription
        |transcript|translated)\ (provided\ )?by\b
    | \bamara\ org\b | \bwww\ \w+ | \bcastingwords\b
    | \b(like\ and|please|forget\ to)\ subscribe\b | \bsubscribe\ to\ (my|our|the|this)\ channel
    | \bsous\ titr(es|age)\b | \babonnez\ vous\b | \bavoir\ regardé\ cette\ vidéo
    | \bsubt[ií]tulos\b | \bsubtitulado\b | \bsuscr[ií]b(ete|anse)\b
    | \buntertitel | \bcopyright\ (wdr|zdf|ard|swr)\b | \bondertitel | \bsottotitoli\b
    | \blegendas\ (pela|por)\b | \bnapisy\ (stworzone|by)\b | \btitulky\ vytvořil
    | \bteksting\ av\b | \bundertekster\b | \baltyazı\b | субтитр
    | 字幕 | 点赞.*订阅 | 點贊.*訂閱 | ご視聴.*ありがとう | チャンネル登録
    | ^(作詞|作词|作曲|編曲|编曲|詞曲|词曲)
    | 시청해\ ?주셔서 | 구독과\ 좋아요 | 자막\ ?(제공|by) | \b(mbc|kbs)\ 뉴스
    """,
    re.VERBOSE,
)
# Songs use these words too, so they count only when they are the whole segment.
_STOCK_PHRASE = r"""
    ((intro|outro|background|upbeat|piano|guitar|instrumental|dramatic|soft)\ )?music(\ play\w+)?
    | (guitar|piano|drum)\ solo | bgm | instrumental | applause | intro | outro
    | m[uú]sica | musique | musik+ | muziek | muzyka | müzik | hudba | музыка | موسيقى
    | 音楽 | 音乐 | 音樂 | 음악 | aplausos | applaus | applaudissements
    | (thanks|thank\ you)(\ (so|very)\ much)?\ for\ watching(\ (this|the|my)\ video)?
    | (and\ )?(i\ ll\ |we\ ll\ )?see\ you\ (guys\ )?(next\ time|in\ the\ next\ (one|video))(\ bye)*
    | gracias\ por\ ver(\ el\ v[ií]deo)? | merci\ d\ avoir\ regardé | obrigad[oa]\ por\ assistir
    | (vielen\ dank|danke)\ für\ ?s\ zuschauen | спасибо\ за\ просмотр | продолжение\ следует
    | [谢謝感][谢謝](大家)?([观觀]|收)看
"""
# Atomic, because "outro music" can be read in two ways and a stutter would try every mix of them.
_STOCK_PHRASES = re.compile(rf"(?>(?:{_STOCK_PHRASE})(?:\ |$))+", re.VERBOSE)


def remove_hallucinations(segments: Sequence[Segment]) -> list[Segment]:
    """The segments of one window that may have been sung, with stutters shortened."""
    kept = [
        replace(segment, text=_shorten_repeats(segment.text))
        for segment in segments
        if not _is_hallucination(segment.text)
    ]
    words = distinct_words(" ".join(segment.text for segment in kept))
    return kept if len(words) >= _MIN_WINDOW_WORDS else []


def limit_repeats(lines: Sequence[RawLine]) -> list[RawLine]:
    """The lines, with each run of one line cut to `MAX_REPEATS`. A run may span windows."""
    runs = groupby(lines, key=lambda line: plain_text(line.text))
    return [line for _, run in runs for line in list(run)[:MAX_REPEATS]]


def _is_hallucination(text: str) -> bool:
    plain = plain_text(text)
    letters = {char for char in plain if char.isalpha()}
    return len(letters) < 2 or bool(_CREDIT.search(plain) or _STOCK_PHRASES.fullmatch(plain))


def _shorten_repeats(text: str) -> str:
    words = split_words(text)
    keys = [plain_text(word) for word in words]
    for size in range(1, _MAX_PHRASE_WORDS + 1):
        start = 0
        while start + size * (MAX_REPEATS + 1) <= len(keys):
            end = start + size * (MAX_REPEATS + 1)
            if keys[start:end] == keys[start : start + size] * (MAX_REPEATS + 1):
                # Not the last copy, whose punctuation ends the run.
                surplus = slice(end - 2 * size, end - size)
                del words[surplus], keys[surplus]
            else:
                start += 1
    return "".join(words).strip()
