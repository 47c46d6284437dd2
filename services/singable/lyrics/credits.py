"""Credits and singers' names. Both are written "label: text", so the whole song must tell which."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from singable.lyrics.model import Part, Unsung
from singable.lyrics.non_lyrics import are_names, is_byline

_LABELLED = re.compile(r"([^:：，.!?“\"]{1,40}?)( ?[:：] ?)(?!\d\d\b|//)(.*)")
# Pieces of the names of a studio's jobs, which are too many to list whole.
_JOB = re.compile(
    r"\b(?:engineer|produc|mix|master(?:ing|ed)|record(?:ing|ed)|studio|arrang|direct|vocals?\b"
    r"|guitar|bass\b|drums?\b|piano|keyboard|strings|program|design|artwork|label\b|publish|isrc"
    r"|executive|special thanks|compos|lyric|editing)"
    r"|[监監]|[制製]作|[策企][划劃]|[统統][筹籌]|[设設][计計]|[后後]期|宣[传傳]|推[广廣]|[营營][销銷]"
    r"|[鸣鳴][谢謝]|工程|工作室|[编編][曲写寫辑輯]|[录錄混]音|母[带帶]|出品|[发發]行|封面|琴|[乐樂][队隊团團器]"
    r"|吉他|和[声聲音]|配唱|翻[唱译譯]|版[权權]|프로듀|믹싱|마스터링|녹음|ギター|ベース|ドラム|ミックス",
    re.IGNORECASE,
)
_PHRASE = re.compile(
    r"[!?！？。…]|^(?=.* ).*?\b(?!(?:and|of|the|de|van|von|at|feat)\b)[a-zà-ÿа-я]{2,}+(?: |$)"
)
_CAPTION = re.compile(r".{1,80} [-–—] .{1,80}")  # Title - Artist
_BRACKETED_SINGER = re.compile(r"[\[【]([^\[\]【】]{1,40})[\]】][:：]? ?(?=\W{0,3}\w)")
_NAME_END = re.compile(r"[:：\]】]")
_EVERYONE = re.compile(r"both|all|together|duet|tutti|todos|ambos|beide|合唱?|全員|같이|함께", re.I)
_MOST_NAME_WORDS = 3
_LONGEST = 400  # Characters. A longer row is a song that has lost its line breaks.


def mark_credits(parts: Sequence[Part]) -> None:
    """Marks the blocks of "role: name" rows, the bylines at either end, and a title above them."""
    if labels := Counter(row[1] for part in parts if (row := _labelled(part))):
        for is_labelled, run in groupby(parts, _may_be_credit):
            if is_labelled:
                _mark_block(list(run), labels)

    sung = [part for part in parts if not part.reason]
    for end in (sung, reversed(sung)):
        for part in end:
            if not is_byline(part.text):
                break
            part.reason = Unsung.CREDIT

    if len(parts) > 1 and not parts[0].reason and parts[1].reason is Unsung.CREDIT:
        is_alone = len(sung) == 1 and are_names(parts[0].text)
        if is_alone or _CAPTION.fullmatch(parts[0].text):
            parts[0].reason = Unsung.TITLE


def _labelled(part: Part) -> re.Match[str] | None:
    has_colon = ":" in part.text or "：" in part.text
    return _LABELLED.fullmatch(part.text) if has_colon and len(part.text) < _LONGEST else None


def _may_be_credit(part: Part) -> bool:
    return part.reason is Unsung.CREDIT or bool((row := _labelled(part)) and row[3])


def _mark_block(run: list[Part], labels: Counter[str]) -> None:
    """Marks the credits in a run of labelled rows, if one is sure or several are likely.

    A duet may follow at once. Its labels recur, and what they label is a phrase.
    """
    rows = {
        at: row
        for at, part in enumerate(run)
        if (row := _labelled(part)) and not _PHRASE.search(row[3])
    }
    sure = [
        at
        for at, part in enumerate(run)
        if part.reason is Unsung.CREDIT or (at in rows and _names_a_job(rows[at], len(run) > 1))
    ]
    likely = [
        at
        for at, row in rows.items()
        if labels[row[1]] == 1
        and not _EVERYONE.fullmatch(row[1])
        # Music services put a space on each side of the colon.
        and (are_names(row[3]) or row[2] == " : " or (sure and sure[0] < at < sure[-1]))
    ]
    if sure or len(likely) > max(2, len(run) / 2):
        for at in sure + likely:
            run[at].reason = run[at].reason or Unsung.CREDIT


def _names_a_job(row: re.Match[str], in_block: bool) -> bool:
    is_short = len(row[1].split()) <= _MOST_NAME_WORDS + 1
    return is_short and (in_block or are_names(row[3])) and _JOB.search(row[1]) is not None


def split_off_singers(parts: Sequence[Part]) -> list[Part]:
    """The parts, with each singer's name before a line as a part of its own."""
    marked = [part for part in parts if not part.reason and _NAME_END.search(part.text)]
    if not marked:
        return list(parts)
    names = Counter(
        row[1] for part in marked if (row := _labelled(part)) and _is_singer(row[1], row[3])
    )
    # One name with a colon is a sentence: "Lord: hear us". Singers take turns.
    has_turns = len(names) > 1 and (
        sum(count > 1 for count in names.values()) > 1
        or any(map(_EVERYONE.fullmatch, names))
        or names.total() * 2 >= sum(not part.reason for part in parts)
    )
    singers = set(names) if has_turns else set()
    split = {id(part): [*_singer_and_words(part, singers)] for part in marked}
    return [piece for part in parts for piece in split.get(id(part), (part,))]


def _is_singer(name: str, words: str) -> bool:
    """Whether `name` could be that of whoever sings `words`, which then start a sentence."""
    is_name = are_names(name) or _EVERYONE.fullmatch(name) or name in "男女"
    is_short = len(re.split("[&/,、]| and ", name)[0].split()) <= _MOST_NAME_WORDS
    return bool(is_name) and is_short and not name.isdigit() and not words[:1].islower()


def _singer_and_words(part: Part, singers: set[str]) -> Iterator[Part]:
    end = 0
    if singer := _BRACKETED_SINGER.match(part.text):
        # In timed rows, nothing else stands there. An editor's "[And] so" goes on in lower case.
        is_timed = part.row.start is not None and singer[1].count(" ") < _MOST_NAME_WORDS
        if is_timed or singer[0][0] == "【" or _is_singer(singer[1], part.text[singer.end() :]):
            end = singer.end()
    elif singers and (row := _labelled(part)) and row[1] in singers:
        end = row.start(3)
    if end:
        yield Part(part.text[:end], part.row, Unsung.SINGER)
    if words := part.text[end:]:
        yield Part(words, part.row)
