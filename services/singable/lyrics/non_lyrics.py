"""What stands in lyric files without being sung: labels, credits and leftovers of web pages.

Losing a sung line costs more than keeping a stray one, so a word that can also be sung ("break",
"solo", "words") counts only in a shape that lyrics do not have.
"""

import re

from singable.lyrics.model import Unsung

# A longer row is a song without line breaks, even if it opens with a credit.
LONGEST_UNSUNG = 160

_SECTIONS = (
    r"(?:(?:pre|post)[- ]?)?(?:chorus|verse|refrain|bridge)|intro|outro|interlude|instrumental"
    r"|stanza|(?:pre-?)?(?:coro|estribillo)|estrofa|verso|couplet|pré-refrain|strophe|kehrvers"
    r"|refrão|ritornello|strofa|refrein|refräng|refrén|refren|sloka|zwrotka|припев|куплет|приспів"
    r"|후렴|간주|전주|브릿지|코러스|\d ?절|副歌|主歌|[间間前]奏|第.[段节節]|サビ|[ABC]メロ|\d番"
    r"|nakarat|điệp khúc|reff|korus|kertosäe|omkvæd|refreng|ρεφρ[έα]ι?ν|פזמון"
)
_SINGABLE_SECTIONS = (
    r"(?:pre-?|post-?)?hook|drop|break|breakdown|(?:guitar |piano |sax )?solo|tag|coda|ending|rap"
    r"|vamp|part|spoken|reprise|repeat|bis|puente|pont|ponte|vers|бридж|проигрыш|вступление|반복"
    r"|instrumental (?:break|solo|outro)|repeat (?:to|and) fade|fade[- ]?out|refr?\.?|ch|đk|koro"
    r"|music|applause|laughter|música|musique|musik|музыка|음악|音楽|音乐"
)
_TIMES = r"(?:[x×х] ?\d{1,2}|\d{1,2} ?[x×х]|\d times|twice|\d раза)"
_ORDINAL = r"first|second|third|last|final|первый|второй|\d(?:st|nd|rd|th|\.|-й)?"
_BEFORE = rf"(?:(?:repeat|{_ORDINAL}) ){{0,2}}"
_NUMBER = r"(?: ?(?:no\. ?|#)?\d{1,2}[ab]?| (?:[IV]{1,3}|[AB]|one|two|three|four|final|reprise))"
_AFTER = rf"{_NUMBER}?(?: ?\(?{_TIMES}\)?)?"
_SECTION = rf"{_BEFORE}(?:{_SECTIONS}){_AFTER}"
_ANY_SECTION = rf"{_BEFORE}(?:{_SECTIONS}|{_SINGABLE_SECTIONS}){_AFTER}"
_SINGERS = r"(?: ?[:：]| [-–—(]|[,/]|(?<=\d) )"

# These two may stand anywhere in a row, with words around them.
BRACKETED_LABEL = re.compile(
    rf"[\[【] ?{_ANY_SECTION}(?:{_SINGERS}(?:[^\[\]【】]|\[[^\[\]]{{0,40}}\]){{0,160}}+)? ?[\]】]",
    re.IGNORECASE,
)
REPEAT_MARK = re.compile(
    rf"[(\[（](?:(?:repeat )?{_TIMES}|bis)[)\]）]|(?<= )(?:[x×]\d|[2-9][x×])$"
    r"|[|/]{1,2}:|:[|/]{1,2}(?!\S)",
    re.IGNORECASE,
)
LEADING_LABEL = re.compile(
    r"(?!코러스 : )"  # That is the credit for backing vocals.
    rf"(?:{_SECTION} ?(?:[:：]|\.-+)|\({_SECTION}\)|\d{{1,2}}[.)](?= [^\d\s]|[^\W\d]{{2}})"
    r"|(?-i:R|Refr?)\.?:|\[[^\[\]]{1,30}:\]|후렴\)) ?",
    re.IGNORECASE,
)
_LABEL = re.compile(
    rf"[-*#=_ ]{{0,9}}(?:{_SECTION}\.?|{_ANY_SECTION} ?[:：]|(?:{_SINGABLE_SECTIONS}) \d|{_TIMES}"
    rf"|[(（<{{*] ?(?:{_SECTION}(?:{_SINGERS}.*)?|{_ANY_SECTION}) ?[)）>}}*]:?)[-*#=_ ]*"
    r"|refr?\.|v\d:?|[(（]?[※*] ?(?:repeat|[繰く]り返し)[)）]?|repeat [※*]"
    # Verse numbers, times, and a few words in square brackets: a singer's name or a direction.
    r"|\(?\d{1,2}[.):]?|\(?\d{1,2}:\d\d(?::\d\d)?\)?|\[(?:[^\s\[\]]+ ){0,2}[^\s\[\]]*[^\W_]\]:?"
    r"|\[[^\[\]:]{1,30}:[^\[\]]*\]"
    # The headings and credits that Genius puts in square brackets.
    r"|\[(?:letra de|songtext zu|paroles de|testo di|tekst piosenki|текст песни|produced by) .*\]",
    re.IGNORECASE,
)

_ROLES = (
    r"(?:lyrics|words|music|written|composed|produced|arranged|performed|translated|transcribed"
    r"|sync(?:ed)?|subtitles|lrc|mixed|mastered|recorded|engineered|published)(?: (?:and|&) \w+)?"
)
_CHINESE_ROLES = (
    r"(?:[作填]?[词詞]曲?|[作编編]?曲|演唱|原唱|歌手|专辑|專輯|[制製]作|[监監][制製]|混音|母带"
    r"|[录錄]音|和[声聲]|吉他|[贝貝]斯|鼓|键盘|弦乐|出品|[发發]行|统筹|企划)(?:[师師室人棚]|编写)?"
    r"(?: ?[a-z][a-z ]{2,24})?"  # The same again in English.
)
_CREDIT = re.compile(
    rf"(?:{_ROLES}(?: by)?|(?:song)?writer(?:s|\(s\))?|(?:composer|lyricist|producer|author)s?"
    r"|title|artist|album|source|publisher|key|capo|tuning|tempo|chords|paroles|musique|auteur"
    r"|letra|m[úu]sica|composi(?:tor(?:es)?|ção|teur)|autor(?:es)?|testo|text|tekst|musik|melodie"
    r"|słowa|muzyka|hudba|слова|музыка|автор|исполнитель|작사|작곡|편곡|노래"
    rf"|(?-i:[OS]P)|{_CHINESE_ROLES}) ?[:：](?! ?(?-i:[a-z])\S* \S+ \S).*"
    r"|(?:©|℗|copyright (?:©|\(c\)|\d{4})|\(c\) ?\d{4}|ccli |capo (?:on )?\d).*"
    r"|no capo|key of [a-g][#b]?m?|.{0,80} lyrics © .*|all rights reserved\.?|\(?public domain\)?"
    rf"|(?:[\[【]{_CHINESE_ROLES}[\]】]|(?:作[词詞曲]|[编編]曲|작사|작곡|편곡)[ /]).{{1,30}}"
    r"|for use solely with .*"
    r"|\W?未[经經].{0,12}[许許]可.{0,4}不得.*|.{0,12}(?:享有本翻译作品的著作权|歌词翻译由.{1,12}提供)\W?",
    re.IGNORECASE,
)
_BYLINE = re.compile(
    rf"\(?(?i:{_ROLES} by|(?:mixed|mastered|recorded) at) [A-ZÀ-Þ].*"
    r"|.{1,80} Lyrics|(?i:lyrics:?)"
)
ADDRESS = (
    r"(?:https?://|www\.|t\.me/)\S+|[a-zA-Z\d-]{2,}+\.(?-i:com|net|org|info|ru|pk|co\.\w\w)\b\S*"
)
_LEFTOVER = re.compile(
    r"\W*+(?:(?:visit|download\w*|lyrics?|subtitles?|sync\w*|powered|provided|licensed)\b.{0,40} )?"
    rf"(?:{ADDRESS})(?: (?:for (?:more|free|the latest) .*|community))?"
    r"|advertisement|sponsored links?|(?:read|show) more|add to favou?rites|page \d+ of \d+"
    r"|see .{1,60} liveget tickets.*|get tickets as low as .*|submit (?:corrections|lyrics)"
    r"|thanks to .{1,200} for (?:adding|correcting) these lyrics\.?"
    r"|\W{0,20}this lyrics is not for commercial use\W*|\(\d{10,}\)|\d{0,5} ?embed"
    r"|\d{1,5} contributors?|you might also like|[\w:,.]+ --> [\w:,.]+|```\w*",
    re.IGNORECASE,
)
# Genius pages lose their line breaks when scraped, so their furniture sticks to the words.
GLUED_LEFTOVER = re.compile(
    r"^\d{1,5} Contributors?.{0,600}?Lyrics|You might also like(?! [a-z])"
    r"|\d{0,5}Embed(?:Share URLCopyEmbedCopy)?$"
)
_DRAWING = re.compile(r"m(?: -?[\d.]+){2} [lbm](?: -?[\d.]+| [lbm])+")  # from ASS, converted
_KINDS = (
    (_LABEL, Unsung.LABEL),
    (_CREDIT, Unsung.CREDIT),
    (_LEFTOVER, Unsung.WEB_PAGE),
    (_DRAWING, Unsung.EFFECT),
)
_NAME = (
    r"[A-ZÀ-ÞĀ-ŽА-Я\d][^\s,/|&、()]*+|(?:and|of|the|de|la|van|von|der|at|y|feat\.?)\b"
    r"|[\u3040-\u9fff\uac00-\ud7af]{2,4}+(?![\u3040-\u9fff\uac00-\ud7af]| [\u3400-\ud7af])"
)
_NAMES = re.compile(rf"(?:(?:{_NAME})[ ,/|&、，()（）@]*+)++")
_SENTENCE = re.compile(r"(?:['\"‘“¡¿]?[^\W\d_]++(?:[-'’][^\W\d_]++)*+[,.;!?'\"’”]*+(?: |$)){5,}+")
_WEB_WORDS = re.compile(r"lyrics|embed|also like|tickets|solely|작사|작곡|편곡")


def is_plainly_sung(row: str) -> bool:
    """Whether a row is so clearly sung that the other rules can be skipped, as nine in ten are."""
    return _SENTENCE.fullmatch(row) is not None and not _WEB_WORDS.search(row.lower())


def why_unsung(row: str) -> Unsung | None:
    """What a row is if it is a label, a credit or a leftover, wherever it stands."""
    if len(row) > LONGEST_UNSUNG:
        return None
    return next((reason for kind, reason in _KINDS if kind.fullmatch(row)), None)


def are_names(text: str) -> bool:
    """Whether `text` has the shape of one name or several."""
    return _NAMES.fullmatch(text) is not None


def is_byline(row: str) -> bool:
    """Whether a row at the top or bottom is a credit. Mid-song, "Written by Thy hand" is sung."""
    return len(row) <= LONGEST_UNSUNG and _BYLINE.fullmatch(row) is not None and row[-1] not in ",;"
