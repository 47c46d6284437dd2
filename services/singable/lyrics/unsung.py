"""What stands in lyric files without being sung: labels, chords, credits, leftovers, placeholders.

Losing a sung line costs more than keeping a stray one, so a word that can also be sung ("break",
"solo", "words") counts only in a shape that lyrics do not have.
"""

import re

# A longer row is a song without line breaks, even if it opens with a credit.
_LONGEST_UNSUNG = 160

_SECTIONS = (
    r"(?:(?:pre|post)[- ]?)?(?:chorus|verse|refrain|bridge)|intro|outro|interlude|instrumental"
    r"|stanza|(?:pre-?)?(?:coro|estribillo)|estrofa|verso|couplet|pré-refrain|strophe|kehrvers"
    r"|refrão|ritornello|strofa|refrein|refräng|refrén|refren|sloka|zwrotka|припев|куплет|приспів"
    r"|후렴|간주|전주|브릿지|코러스|\d ?절|副歌|主歌|[间間前]奏|第.[段节節]|サビ|[ABC]メロ|\d番"
)
_SINGABLE_SECTIONS = (
    r"(?:pre-?|post-?)?hook|drop|break|breakdown|(?:guitar |piano |sax )?solo|tag|coda|ending|rap"
    r"|vamp|part|spoken|reprise|repeat|bis|puente|pont|ponte|vers|бридж|проигрыш|вступление|반복"
    r"|music|applause|laughter|música|musique|musik|музыка|음악|音楽|音乐"
)
_TIMES = r"(?:[x×х] ?\d{1,2}|\d{1,2} ?[x×х]|\d times|twice)"
_BEFORE = r"(?:(?:repeat|first|second|third|last|final|первый|второй|\d(?:st|nd|rd|th|\.)?) ){0,2}"
_NUMBER = r"(?: ?(?:no\. ?|#)?\d{1,2}[ab]?| (?:[IV]{1,3}|[AB]|one|two|three|four|final|reprise))"
_AFTER = rf"{_NUMBER}?(?: ?\(?{_TIMES}\)?)?"
_SECTION = rf"{_BEFORE}(?:{_SECTIONS}){_AFTER}"
_ANY_SECTION = rf"{_BEFORE}(?:{_SECTIONS}|{_SINGABLE_SECTIONS}){_AFTER}"
_SINGERS = r"(?: ?[:：]| [-–—(]|[,/])"

# These two may stand anywhere in a row, with words around them.
BRACKETED_LABEL = re.compile(
    rf"[\[【] ?{_ANY_SECTION}(?:{_SINGERS}(?:[^\[\]【】]|\[[^\[\]]{{0,40}}\]){{0,160}}+)? ?[\]】]",
    re.IGNORECASE,
)
REPEAT_MARK = re.compile(
    rf"[(\[（](?:(?:repeat )?{_TIMES}|bis|\d раза)[)\]）]|(?<= )[x×]\d$"
    r"|[|/]{1,2}:|:[|/]{1,2}(?!\S)",
    re.IGNORECASE,
)
LEADING_LABEL = re.compile(
    rf"(?:{_SECTION} ?(?:[:：]|\.-+)|\({_SECTION}\)|\d{{1,2}}[.)](?= [^\d\s])) ?", re.IGNORECASE
)
_LABEL = re.compile(
    rf"[-*#=_ ]{{0,9}}(?:{_SECTION}\.?|{_ANY_SECTION} ?[:：]|(?:{_SINGABLE_SECTIONS}) \d|{_TIMES}"
    rf"|[(（<{{*] ?(?:{_SECTION}(?:{_SINGERS}.*)?|{_ANY_SECTION}) ?[)）>}}*]:?)[-*#=_ ]*"
    # Verse numbers, times, and a few words in square brackets: a singer's name or a direction.
    r"|\(?\d{1,2}[.):]?|\(?\d{1,2}:\d\d(?::\d\d)?\)?|\[(?:[^\s\[\]]+ ){0,2}[^\s\[\]]*[^\W_]\]:?"
    r"|\[[^\[\]:]{1,30}:[^\[\]]*\]",
    re.IGNORECASE,
)

_CHORD = r"[A-H][#b♯♭]?(?:maj|min|dim|aug|sus|add|[mM+°]|[#b]?\d{1,2}+){0,4}(?:/[A-H][#b♯♭]?)?"
INLINE_CHORD = re.compile(rf"\[(?:{_CHORD}|N\.?C\.?|\?{{1,3}})\]")
_CHORD_ROW = re.compile(rf"(?:(?:\(?{_CHORD}\)?|N\.C\.|[|/%-]{{1,3}}|\(?{_TIMES}\)?)(?: |$))++")
_TABLATURE = re.compile(r"[A-Ga-g]? ?\|[-\d|hpbrx/\\~() ]{6,}")

_ROLES = (
    r"(?:lyrics|words|music|written|composed|produced|arranged|performed|translated|transcribed"
    r"|synced|subtitles|lrc)(?: (?:and|&) \w+)?"
)
_CREDIT = re.compile(
    rf"(?:{_ROLES}(?: by)?|(?:song)?writer(?:s|\(s\))?|(?:composer|lyricist|producer|author)s?"
    r"|title|artist|album|source|publisher|key|capo|tuning|tempo|paroles|musique|letra|música"
    r"|text|musik|melodie|слова|музыка|автор|исполнитель|작사|작곡|편곡|노래|[作填]?[词詞]|[作编編]?曲"
    r"|演唱|歌手|专辑|專輯|制作人|製作人|监制|混音|母带|录音|和声|吉他|出品|发行) ?[:：]"
    r"(?! ?(?-i:[a-z])\S* \S+ \S).*"
    r"|(?:©|℗|copyright (?:©|\(c\)|\d{4})|\(c\) ?\d{4}|ccli |capo \d).*"
    r"|.{0,80} lyrics © .*|all rights reserved\.?",
    re.IGNORECASE,
)
_BYLINE = re.compile(rf"\(?(?i:{_ROLES} by) [A-ZÀ-Þ].*|.{{1,80}} Lyrics|(?i:lyrics:?)")
_LEFTOVER = re.compile(
    r"(?:https?://|www\.)\S+|see .{1,60} liveget tickets.*|get tickets as low as .*"
    r"|submit corrections|thanks to .{1,200} for (?:adding|correcting) these lyrics\.?"
    r"|\W{0,20}this lyrics is not for commercial use\W*|\(\d{10,}\)|\d{0,5} ?embed"
    r"|\d{1,5} contributors?|(?:lyrics )?(?:powered|provided|licensed) by \S+\.(?:com|net|org)\S*"
    r"|you might also like|[\w:,.]+ --> [\w:,.]+|```\w*",
    re.IGNORECASE,
)
# Genius pages lose their line breaks when scraped, so their furniture sticks to the words.
GLUED_LEFTOVER = re.compile(
    r"^\d{1,5} Contributors?.{0,600}?Lyrics|You might also like(?! [a-z])"
    r"|\d{0,5}Embed(?:Share URLCopyEmbedCopy)?$"
)
_SENTENCE = re.compile(r"(?:['\"‘“¡¿]?[^\W\d_]++(?:[-'’][^\W\d_]++)*+[,.;!?'\"’”]*+(?: |$)){5,}+")
_WEB_WORDS = re.compile(r"lyrics|embed|also like|tickets")
_PLACEHOLDER = re.compile(
    r"\W{0,20}(?:sorry\W{1,2})?(?:"
    r"(?:(?:this )?(?:song|track) is (?:an )?)?instrumental(?: (?:track|version|only|song))?"
    r"|(?:no|missing|unknown) (?:lyrics?|text|words|vocals)(?: (?:available|found|yet))?"
    r"|(?:the )?lyrics?(?: (?:are|is))? (?:not (?:yet )?(?:available|found)|unavailable|missing"
    r"|coming soon|pending)(?: yet| for this (?:song|track))?"
    r"|lyrics for this song have yet to be .*|we (?:do not|don.t) have (?:the )?lyrics.*"
    r"|(?:unfortunately, )?we(?: are|.re) not (?:licensed|authori[sz]ed) to display .*"
    r"|please check back .*|not (?:available|found)|unavailable|coming soon"
    r"|n/?a|none|null|nan|undefined|unknown|tb[adc]|todo|inst|strumentale|instrumentale"
    r"|letra no disponible|sin letra|paroles (?:non |in)disponibles"
    r"|kein (?:song)?text(?: verfügbar)?|инструментал|нет текста|текст отсутствует"
    r"|연주곡|가사 ?없음|가사가 없습니다|歌詞なし|インスト"
    r"|(?:此歌曲为没有填词的)?[纯純]音[乐樂](?:\W{1,2}[请請]您?欣[赏賞])?|[暂暫][无無]歌[词詞]"
    r")\W*",
    re.IGNORECASE,
)


def is_plainly_sung(row: str) -> bool:
    """A shortcut past the other rules, which nine rows in ten take."""
    return _SENTENCE.fullmatch(row) is not None and not _WEB_WORDS.search(row.lower())


def is_unsung(row: str) -> bool:
    """Whether a row is a label, a credit, a leftover or tablature, wherever it stands."""
    kinds = (_LABEL, _CREDIT, _LEFTOVER, _TABLATURE)
    return len(row) <= _LONGEST_UNSUNG and any(kind.fullmatch(row) for kind in kinds)


def is_byline(row: str) -> bool:
    """Whether a row at the top or bottom is a credit. Mid-song, "Written by Thy hand" is sung."""
    return (
        len(row) <= _LONGEST_UNSUNG and _BYLINE.fullmatch(row) is not None and row[-1] not in ",;"
    )


def is_placeholder(row: str) -> bool:
    """Whether a row, if it is all there is, only says that there are no lyrics."""
    return _PLACEHOLDER.fullmatch(row) is not None


def may_be_chords(row: str) -> bool:
    return _CHORD_ROW.fullmatch(row) is not None


def is_surely_chords(row: str) -> bool:
    """ "Am" or "Em Em" can be sung, and so can "A B C"; "C G" or "G7" cannot."""
    if not may_be_chords(row) or row in "A B C D E F G H":
        return False
    chords = re.findall(_CHORD, row)
    return len(set(chords)) > 1 or any(re.search(r"[\d#/]", chord) for chord in chords)
