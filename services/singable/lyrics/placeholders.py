"""Recognises text that stands in for lyrics, and only says that there are none."""

import re
from collections.abc import Sequence

from singable.lyrics.non_lyrics import ADDRESS, LONGEST_UNSUNG

_THIS_SONG = r"(?: yet)?(?: for this (?:song|track))?(?: yet)?"
_NOTICE = (
    r"(?:(?:this )?(?:song|track) is (?:an )?|m[úu]si(?:ca|que) )?(?:in)?strumentale?"
    r"(?: (?:track|version|only|song))?"
    r"|(?:there are |this (?:song|track) has )?(?:no|missing|unknown) (?:lyrics?|text|words|vocals)"
    rf"(?: (?:available|found))?{_THIS_SONG}"
    r"|(?:the )?lyrics?(?: (?:are|is))? (?:not (?:yet )?(?:available|found)|unavailable|missing"
    rf"|coming soon|pending|go here|removed.{{0,80}}){_THIS_SONG}"
    r"|(?:add|enter|insert) lyrics(?: here)?"
    r"|lyrics for this song have yet to be .*|we (?:do not|don.t) have (?:the )?lyrics.*"
    r"|(?:unfortunately, )?we(?: are|.re) not (?:licensed|authori[sz]ed) to display .*"
    r"|please check back .*|(?:404 )?not (?:available|found)|unavailable|coming soon|restricted"
    r"|tb[adc]|todo|inst|unknown|lorem ipsum.*"
    # What databases and spreadsheets leave of a missing value.
    r"|n/?a|none|null|nan|undefined|false|error|(?<=\\)N|(?<=#)(?:ref|value|name|div/0|num)"
    r"|letra n(?:o|ão) dispon[ií](?:ble|vel)|s[ie][nm] letra|testo non disponibile"
    r"|paroles (?:non |in)disponibles|(?:pas de|sans) paroles"
    r"|keine? (?:(?:song|lied)?text|lyrics)(?: (?:verfügbar|gefunden|vorhanden))?"
    r"|инструментал(?:ьная композиция)?|нет текста|текст отсутствует|без слов"
    r"|연주곡|(?:등록된 )?가사 ?(?:정보)?가? ?없(?:음|습니다)|歌詞(?:なし|[はが]ありません)"
    r"|インスト|pure music"
    r"|.{0,12}[纯純]音[乐樂](?:\W{0,2}[请請敬].{0,6})?|[暂暫]?[无無]歌[词詞]"
)
_PLACEHOLDER = re.compile(
    rf"\W{{0,20}}(?:sorry\W{{1,2}})?(?:{_NOTICE})"
    r"(?:(?: [-(]|[,.:]) ?(?:no (?:lyrics|vocals)|(?:please )?enjoy.{0,12}))?\W*",
    re.IGNORECASE,
)
_ADVERT = re.compile(rf"\b(?:{ADDRESS})|^(?:ripped|encoded|uploaded|tagged) (?:by|with) ", re.I)
_LONGEST_PLACEHOLDER = 3  # rows

# The words of a service that explains itself. A song may use one of them, but hardly several.
_SERVICE_WORD = re.compile(
    r"\b(?:lyrics|letras?|paroles|songtexte?|liedtexte?|testo|licen[cçsz]|lizenz|copyright|urheber"
    r"|publisher|rights? ?(?:holder|owner)|d.auteur|derechos|direitos|diritti|(?:un)?available"
    r"|(?:in)?dispon[ií]|verfügbar|display|restrict|region|territor|provider|service\b|server"
    r"|applications?\b|app\b|api\b|errors?\b|request|subscri|premium|(?:un)?authori[sz]|dmca"
    r"|inconvenience|legal\b|agreement|permission|website|database|unable|due to\b|your country"
    r"|partner|your (?:patience|understanding)|quota|upgrade|(?:thank you|thanks) for using"
    r"|removed|invalid|failed|exceeded|temporar|maintenance|browser|javascript|cookies|captcha"
    r"|(?:log|sign) in\b|try again later|check back|this (?:song|track|page|content)\b"
    r"|https?:|www\.|[45][0-2]\d\b|текст|правооблад|недоступ|ошибк|лиценз|авторск)"
    r"|歌[词詞]|版[权權]|著作権|[暂暫][无無不未]|[无無]法|提供|[显顯]示|表示|[错錯][误誤]|エラー"
    r"|[谅諒]解|不便|[网網]站|授[权權]|下架|重[试試]|申し訳|許諾"
    r"|가사|저작권|제공|권리|오류|서비스"
)
# Any one of these is the whole of an error message.
_SERVICE_ERROR = re.compile(
    r"\b(?:too many requests|internal server error|bad gateway|service unavailable|access denied"
    r"|gateway time-?out|rate limit|api key|bad request|40\d (?:forbidden|not found)|page not found"
    r"|something went wrong|enable (?:javascript|cookies)|exceeded your"
    r"|request timed out|quota exceeded|traceback \(most|\w+(?:error|exception):|^error ?[:\d])"
)
_LONGEST_NOTICE = 12  # rows
_MOST_BYTES_TO_A_SERVICE_WORD = 70


def is_notice(rows: Sequence[str]) -> bool:
    """Whether these rows, if they are all there is, only explain why there are no lyrics."""
    if len(rows) > _LONGEST_NOTICE:
        return False
    if len(rows) <= _LONGEST_PLACEHOLDER and all(map(_is_placeholder, rows)):
        return True
    signs = [_service_signs(row) for row in rows]
    count = len({sign for found in signs for sign in found})
    return (
        count >= (2 if len(rows) == 1 else 3)
        and (sum(map(bool, signs)) * 2 >= len(rows) or all(row[-1] in ".。" for row in rows))
        and count * _MOST_BYTES_TO_A_SERVICE_WORD >= sum(len(row.encode()) for row in rows)
    )


def is_notice_beside_lyrics(row: str) -> bool:
    """Whether a row above or below a song is a notice, as when only its start is licensed."""
    return len(row) > 12 and len(_service_signs(row)) >= 3 and is_notice([row])


def _service_signs(row: str) -> set[str]:
    row = row[: 4 * LONGEST_UNSUNG].casefold()
    signs = set(_SERVICE_WORD.findall(row))
    if error := _SERVICE_ERROR.search(row):
        signs |= {error[0], "an error"}
    return signs


def _is_placeholder(row: str) -> bool:
    if len(row) <= LONGEST_UNSUNG and _ADVERT.search(row):
        return True
    return _PLACEHOLDER.fullmatch(row) is not None
