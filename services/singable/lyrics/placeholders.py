"""Recognises text that stands in for lyrics, and only says that there are none."""

import re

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
    r"|インスト"
    r"|(?:此歌曲为没有填词的)?[纯純]音[乐樂](?:\W{1,2}[请請]您?欣[赏賞])?|[暂暫]?[无無]歌[词詞]"
)
_PLACEHOLDER = re.compile(
    rf"\W{{0,20}}(?:sorry\W{{1,2}})?(?:{_NOTICE})(?:(?: [-(]|[,.:]) ?no (?:lyrics|vocals))?\W*",
    re.IGNORECASE,
)
_ADVERT = re.compile(rf"\b(?:{ADDRESS})|^(?:ripped|encoded|uploaded|tagged) (?:by|with) ", re.I)


def is_placeholder(row: str) -> bool:
    """Whether a row, if it is all there is, is a notice or an advert."""
    if len(row) <= LONGEST_UNSUNG and _ADVERT.search(row):
        return True
    return _PLACEHOLDER.fullmatch(row) is not None
