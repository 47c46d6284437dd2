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
    r"|executive|cover art|special thanks|compos|lyric|editing)"
    r"|[监監]|[制製]作|[策企][划劃]|[统統][筹籌]|[设設][计計]|[后後]期|宣[传傳]|推[广廣]|[营營][销銷]"
    r"|[鸣鳴][谢謝]|工程|工作室|[编編][曲写寫辑輯]|[录錄混]音|母[带帶]|出品|[发發]行|封面|琴|[乐樂][队隊团團器]"
    r"|吉他|和[声聲音]|配唱|翻[唱译譯]|版[权權]|프로듀|믹싱|마스터링|녹음|ギター|ベース|ドラム|ミックス"
    r"|エンジニア|엔지니어",
    re.IGNORECASE,
)
# What names lack: a sentence's punctuation, words in lower case, Chinese pronouns and particles.
_PHRASE = re.compile(
    r"[!?！？。…我你妳他她吧吗嗎呢了着]"
    r"|^(?=.* ).*?\b(?!(?:and|of|the|de|van|von|at|by|feat)\b)[a-zà-ÿа-я]{2,}+(?: |$)"
)
_SPACED = " : "  # As music services write it.
_CAPTION = re.compile(r".{1,80} [-–—] .{1,80}")  # Title - Artist
_BRACKETED_SINGER = re.compile(r"[\[【]([^\[\]【】]{1,40})[\]】][:：]? ?(?=\W{0,3}\w)")
_NAME_END = re.compile(r"[:：\]】]")
_EVERYONE = re.compile(r"both|all|together|duet|tutti|todos|ambos|beide|合唱?|全員|같이|함께", re.I)
_MOST_NAME_WORDS = 3
_LONGEST = 400  # Characters. A longer row is a song that has lost its line breaks.


def mark_credits(parts: Sequence[Part]) -> None:
    """Marks the blocks of "role: name" rows, the bylines at either end, and a title above them."""
    if labels := Counter(row[1] for part in parts if (row := _labelled(part))):
        runs = [(is_labelled, [*run]) for is_labelled, run in groupby(parts, _may_be_credit)]
        is_duet = any(is_labelled and not run[0].reason for is_labelled, run in runs[2:-1])
        for is_labelled, run in runs:
            if is_labelled:
                _mark_block(run, labels, is_duet)
    for before, part, after in zip(parts, parts[1:], parts[2:], strict=False):
        if before.reason is Unsung.CREDIT and not part.reason:
            is_between = after.reason is Unsung.CREDIT and are_names(part.text)
            if is_between or (part.text[0], part.text[-1]) == ("【", "】"):
                part.reason = Unsung.CREDIT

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
    if part.reason:
        return part.reason is Unsung.CREDIT
    return bool((row := _labelled(part)) and row[3])


def _mark_block(run: list[Part], labels: Counter[str], is_duet: bool) -> None:
    """Marks the credits in a run of labelled rows, if one is sure or several are likely.

    A duet may follow at once. Its labels recur, and what they label is a phrase.
    """
    rows = [(part, row) for part in run if (row := _labelled(part)) and not part.reason]
    jobs = [part for part, row in rows if _names_a_job(row, in_block=len(run) > 1)]
    is_sure = bool(jobs) or len(rows) < len(run)
    # In a sure block any text will do, except in the rows that touch the singing.
    inner = {id(part) for part in run[1:-1]} if is_sure and not is_duet else set()
    likely = [
        (part, row)
        for part, row in rows
        if labels[row[1]] == 1
        and not _EVERYONE.fullmatch(row[1])
        and not _PHRASE.search(row[3])
        and (are_names(row[3]) or row[2] == _SPACED or id(part) in inner)
    ]
    fewest = 2 if all(row[2] == _SPACED for _, row in likely) else 3
    if is_sure or len(likely) >= max(fewest, len(run) / 2):
        for part in (*jobs, *(part for part, _ in likely)):
            part.reason = Unsung.CREDIT


def _names_a_job(row: re.Match[str], in_block: bool) -> bool:
    if len(row[1].split()) > _MOST_NAME_WORDS + 1 or not _JOB.search(row[1]):
        return False
    is_sentence = _PHRASE.search(row[1]) or row[3].endswith(tuple("!?！？。"))
    return not is_sentence if in_block else are_names(row[3])


def split_off_singers(parts: Sequence[Part]) -> list[Part]:
    """The parts, with each singer's name before a line as a part of its own."""
    marked = [part for part in parts if not part.reason and _NAME_END.search(part.text)]
    if not marked:
        return list(parts)
    names = Counter(
        row[1] for part in marked if (row := _labelled(part)) and _is_singer(row[1], row[3])
    )
    # One name with a colon is a sentence: "Lord: hear us". Singers take turns.
    has_turns = names.total() > 1 and (
        sum(count > 1 for count in names.values()) > 1
        or (len(names) > 1 and any(map(_EVERYONE.fullmatch, names)))
        or names.total() * min(2, len(names)) >= sum(not part.reason for part in parts)
    )
    credited = " ".join(part.text for part in parts if part.reason is Unsung.CREDIT)[:4000]
    singers = {name for name in names if has_turns or (len(name) > 1 and name in credited)}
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
    if any(map(str.isalnum, words := part.text[end:].lstrip())):
        yield Part(words, part.row)
