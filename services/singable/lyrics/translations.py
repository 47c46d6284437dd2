"""Tells the sung words from a translation or romanisation that a file carries beside them.

A song may itself change language from line to line. So a version is left out only where the layout
pairs it with the sung lines nearly throughout: under one time, on one row, or under a heading.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from singable.lyrics.language import detect_language, language_scores, main_script, words_of
from singable.lyrics.language_codes import WIDELY_SUNG
from singable.lyrics.model import Part, Unsung
from singable.lyrics.romanisation import OTHER_SCRIPT, is_romanisation
from singable.lyrics.syllables.scripts import HAN, KANA, LATIN, fold

Group = list[Part]  # A line and its other versions, in the file's order.

_MOSTLY = 0.7  # Cries and borrowed hooks go untranslated.
_SAME_TIME = 0.5  # Seconds. Players show one row a stamp, so editors set the two slightly apart.
_MOST_VERSIONS = 6
_LINES_JUDGED = 50
_FEWEST_IN_CUES = 3  # pairs
_FEWEST_UNTIMED = 4  # pairs
_LEAD = 2.0  # Of a version's own language over the other's, where they share a script.
# Latin letters in round brackets are backing vocals.
_ON_ONE_ROW = re.compile(
    r"(.{1,200}?) ?(?:[/|｜] ?(.{1,200})|(?:[（【「〖]|\((?![ -ɏ‘’]*+$))(.{1,200})[)）】」〗])"
)
_ROW_PARTING = re.compile("[/|｜)）】」〗]")
_HEADING = re.compile(
    r"\W{0,3}(?:(?P<romanisation>romani[sz](?:ed|ation)|romaji|pinyin|transliteration)"
    r"|(?P<translation>(?:\w+(?:ish|ese|an|ch|al) )?translation"
    r"|traducci[oó]n|tradução|traduction|übersetzung|перевод"
    r"|(?:中文)?翻[译譯]|和訳|번역)"
    r"|original|hangul|kanji|korean|japanese|chinese)(?: lyrics)?\W{0,3}",
    re.IGNORECASE,
)


def mark_headed_versions(parts: Sequence[Part]) -> None:
    """Marks what stands under a heading such as "English translation", if any words are left."""
    headings = [part.text.count(" ") < 3 and _HEADING.fullmatch(part.text) for part in parts]
    if not any(heading and heading.lastgroup for heading in headings):
        return
    under: dict[str | None, list[Part]] = {None: [], "romanisation": [], "translation": []}
    version = None
    for part, heading in zip(parts, headings, strict=True):
        if heading:
            version = heading.lastgroup
        elif not part.reason:
            under[version].append(part)
    # A row or two above the first heading are a title, and not the song.
    longest = max(map(len, under.values()))
    sung = next(version for version, lines in under.items() if len(lines) * 3 >= longest)
    languages = {key: detect_language([part.text for part in under[key]]) for key in under}
    others = [key for key in under if key and under[key] and languages[key] != languages[sung]]
    for key in others:
        for part in under[key]:
            part.reason = Unsung(key)
    for part, heading in zip(parts, headings, strict=True):
        if heading and (others or sung):
            part.reason = Unsung.LABEL


def mark_translations(sung: Sequence[Part], language: str | None) -> list[Part]:
    """Marks the versions beside the sung one, or beside the one in `language` if there is one.

    Returns the pieces that it has cut from rows which held two versions.
    """
    if any(part.row.start is not None for part in sung):
        groups = _by_time(sung)
        if _mark_versions(_with_late_versions_moved(groups), language):
            return []
    if not OTHER_SCRIPT.search("".join([part.text for part in sung])):
        return []
    _mark_romanised_rows(sung)
    return _cut_rows([part for part in sung if not part.reason], language)


@dataclass(frozen=True)
class _Version:
    """The lines that have the same place in their groups."""

    lines: list[str]
    script: str | None
    language: str

    @classmethod
    def of(cls, lines: list[str]) -> "_Version":
        return cls(lines, _script("\n".join(lines)), detect_language(lines))

    def lead(self, text: str, other: "_Version") -> float:
        """How much more `text` is like this version than like the other; negative if it is less."""
        script = _script(text)
        if self.script != other.script and not (script == HAN and self.shares_han(other)):
            return _LEAD * ((script == self.script) - (script == other.script))
        scores = language_scores(words_of(fold(text)))
        if self.language in scores and other.language in scores:
            return scores[self.language] - scores[other.language]
        language = detect_language([text])  # The model does not know romanised languages.
        return _LEAD * ((language == self.language) - (language == other.language))

    def shares_han(self, other: "_Version") -> bool:
        """Whether one is Chinese and one Japanese, whose lines may be all kanji."""
        return {self.script, other.script} == {KANA, HAN}

    def differs_from(self, other: "_Version") -> bool:
        if self.script != other.script:
            return True
        # The model takes the lines of a rarer language for several others.
        known = {self.language, other.language} & WIDELY_SUNG
        return (
            self.language != other.language
            and bool(known)
            and all(
                one.lead(" ".join(one.lines), two) >= _LEAD
                for one, two in ((self, other), (other, self))
            )
        )

    def romanises(self, other: "_Version") -> bool:
        if self.script != LATIN or other.script == LATIN:
            return False
        alike = sum(map(is_romanisation, self.lines, other.lines))
        return self.language == f"{other.language}-Latn" or alike >= _MOSTLY * len(self.lines)


def _script(text: str) -> str | None:
    return main_script(fold(text))


def _by_time(sung: Sequence[Part]) -> list[Group]:
    groups: list[Group] = []
    opened = None
    for part in sung:
        start = part.row.start
        if start is not None and opened is not None and abs(start - opened) <= _SAME_TIME:
            groups[-1].append(part)
        else:
            groups.append([part])
            opened = start
    return groups


def _versions(groups: list[Group]) -> list[_Version]:
    """The versions in the groups of the usual size. There are none if few lines have a group."""
    sizes = Counter(len(group) for group in groups if 1 < len(group) <= _MOST_VERSIONS)
    if sizes.total() < max(2, len(groups) / 4):
        return []
    [(size, _)] = sizes.most_common(1)
    usual = [group for group in groups if len(group) == size][:_LINES_JUDGED]
    return [_Version.of([part.text[:200] for part in parts]) for parts in zip(*usual, strict=True)]


def _are_cues(groups: list[Group]) -> bool:
    """Whether the groups are the rows of subtitles, where a second row is usually sung too."""
    return any(len(group) > 1 and group[0].row is group[1].row for group in groups)


def _with_late_versions_moved(groups: list[Group]) -> list[Group]:
    """Regroups a file that stamps each translation with the time of the next line.

    Such a file opens with a lone sung line, and closes with a lone translation.
    """
    if len(groups[0]) > 1 or len(groups[-1]) >= max(map(len, groups)):
        return groups
    if not (versions := _versions(groups)):
        return groups
    late, sung = versions[0], versions[-1]
    # Under the very same stamp, a translation is far likelier to follow its line.
    is_apart = any(group[0].row.start != group[-1].row.start for group in groups)
    leads = sung.lead(groups[0][0].text, late), late.lead(groups[-1][0].text, sung)
    if _are_cues(groups) or (max if is_apart else min)(leads) <= 0:
        return groups
    moved = [groups[0][:]]
    for group in groups[1:]:
        is_late = len(group) < len(versions) and (
            group is groups[-1] or late.lead(group[0].text, sung) > 0
        )
        if is_late and len(moved[-1]) == 1:
            moved[-1] += group
        else:
            moved[-1] += group[:-1]
            moved.append(group[-1:])
    return moved


def _mark_versions(groups: list[Group], language: str | None) -> bool:
    """Marks all versions but one, if the groups hold several. Returns whether they do."""
    if not (versions := _versions(groups)):
        return False
    # Nobody romanises a translation. With no such sign, the sung words come first.
    romanised = [one for one in versions if any(other.romanises(one) for other in versions)]
    sung = [*(one for one in versions if one.language == language), *romanised, *versions][0]
    reasons = {
        place: Unsung.ROMANISATION if one.romanises(sung) else Unsung.TRANSLATION
        for place, one in enumerate(versions)
        if one.differs_from(sung)
    }
    if not reasons:
        return False
    found = [list(_unsung(group, versions, sung, reasons)) for group in groups]
    paired = [group[0].text for group, unsung in zip(groups, found, strict=True) if unsung]
    if len(set(paired)) < (_FEWEST_IN_CUES if _are_cues(groups) else 2):
        return False
    # A hook that is sung in the translation's language needs none.
    scripts = {versions[place].script for place in reasons} - {sung.script}
    hooks = sum(
        not unsung and all(_script(part.text) in scripts for part in group)
        for group, unsung in zip(groups, found, strict=True)
    )
    if len(paired) < _MOSTLY * (len(groups) - hooks * (len(paired) >= _FEWEST_UNTIMED)):
        return False
    for group, unsung in zip(groups, found, strict=True):
        for part, reason in unsung:
            part.reason = reason
        for part in group:
            if not part.reason and _is_cut_short(part):
                part.row = replace(part.row, end=group[-1].row.end)
    return True


def _is_cut_short(part: Part) -> bool:
    """Whether a line ends at once, because its translation is stamped just after it."""
    start, end = part.row.start, part.row.end
    return start is not None and end is not None and end - start <= _SAME_TIME


def _unsung(
    group: Group, versions: list[_Version], sung: _Version, reasons: dict[int, Unsung]
) -> Iterator[tuple[Part, Unsung]]:
    """The parts of one group that are other versions of the rest."""
    if len(group) == len(versions):
        kept = group[versions.index(sung)]
        for place, reason in reasons.items():
            if _is_version_of(group[place], kept, versions[place], sung):
                yield group[place], reason
    elif 1 < len(group) <= 2 * _MOST_VERSIONS:  # A version is missing, or is on two rows.
        found = {}
        for place, reason in reasons.items():
            for at, part in enumerate(group):
                if versions[place].lead(part.text, sung) > 0:
                    found[at] = reason
        if len(found) == len(group):
            del found[0]
        yield from ((group[at], reason) for at, reason in found.items())


def _is_version_of(part: Part, kept: Part, version: _Version, sung: _Version) -> bool:
    """Whether `part` is not simply a second sung line, in the language of the first."""
    if part.text == kept.text:
        return True
    if version.script == sung.script:
        is_in_cue = part.row is kept.row
        return not is_in_cue or version.lead(part.text, sung) > version.lead(kept.text, sung)
    ours, theirs = _script(kept.text), _script(part.text)
    return (theirs != ours and theirs != sung.script) or (
        theirs == HAN and sung.shares_han(version)
    )


def _mark_romanised_rows(sung: Sequence[Part]) -> None:
    """Marks the romanisation under each line, and a translation under that, whatever the times."""
    is_latin = [not OTHER_SCRIPT.search(part.text) for part in sung] + [False] * 2
    native = [at for at in range(len(sung)) if not is_latin[at]]
    enough = max(_FEWEST_UNTIMED, _MOSTLY * len(native))
    followed = [at for at in native if is_latin[at + 1]]
    if len(followed) < enough:
        return
    spelled = [at for at in followed if is_romanisation(sung[at + 1].text, sung[at].text)]
    if len(spelled) < enough:
        return
    translated = [at for at in followed if is_latin[at + 2]]
    for at in followed:
        sung[at + 1].reason = Unsung.ROMANISATION
    for at in translated if len(translated) >= 0.9 * len(followed) else ():
        sung[at + 2].reason = Unsung.TRANSLATION


def _cut_rows(sung: Sequence[Part], language: str | None) -> list[Part]:
    """Cuts the other version from rows such as "line / translation" and "line (translation)"."""
    if sum(bool(_ROW_PARTING.search(part.text)) for part in sung) < _MOSTLY * len(sung):
        return []
    groups = []
    for part in sung:
        row = _ON_ONE_ROW.fullmatch(part.text)
        halves = [half.strip() for half in row.groups() if half] if row else []
        groups.append([Part(text, part.row) for text in halves if _script(text)])
    # Backing vocals stand in brackets too, but they repeat themselves.
    seconds = {group[1].text for group in groups if len(group) == 2}
    firsts = {group[0].text for group in groups if len(group) == 2}
    if len(seconds) < max(_FEWEST_UNTIMED, 0.9 * len(firsts)):
        return []
    if not _mark_versions(groups, language):
        return []
    for part, group in zip(sung, groups, strict=True):
        if any(half.reason for half in group):
            part.text = next(half.text for half in group if not half.reason)
    return [half for group in groups for half in group if half.reason]
