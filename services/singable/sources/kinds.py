"""Whether a file is audio, lyrics or a manifest, from its name and first bytes."""

import re
from enum import Enum, auto
from pathlib import Path

HEAD_BYTES = 4096


class Kind(Enum):
    AUDIO = auto()
    LYRICS = auto()
    MANIFEST = auto()


def _suffixes(names: str) -> tuple[str, ...]:
    return tuple(f".{name}" for name in names.split())


AUDIO_SUFFIXES = _suffixes(
    "3g2 3gp aac ac3 aif aifc aiff alac amr ape au avi caf dsf eac3 flac flv m2ts m4a m4b m4r m4v "
    "mka mkv mov mp2 mp3 mp4 mpeg mpg mts oga ogg ogv opus rf64 spx w64 wav wave weba webm wma wmv "
    "wv"
)
# Best first: of several lyric files beside a recording, a timed one is paired with it.
LYRIC_SUFFIXES = _suffixes(
    "lrc elrc lrcx qrc yrc ttml dfxp vtt srt sbv ass ssa txt cho chopro chordpro crd xml"
)
_MANIFEST_SUFFIXES = _suffixes("jsonl ndjson csv tsv parquet pq xlsx xlsm xls xlsb ods numbers")
_NOT_SONGS = re.compile(r"(?:read ?me|licen[cs]e|copying|changelog)(?:\.\w+)?", re.IGNORECASE)

_AUDIO_MAGIC = re.compile(
    rb"ID3[\2-\4]|fLaC[\0\x80]|OggS\0|(?:RIFF|RF64)....(?:WAVE|AVI )|FORM....AIF[FC]|caff\0|#!AMR"
    rb"|....ftyp(?!hei|mif|avif)|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75"
    # A transport stream. Its extension, .ts, is also TypeScript's.
    rb"|G[\0-\x5f][\0\x11].{185}G.{187}G"
    # An MPEG or AAC frame. FF FE is left out: it is UTF-16's byte-order mark.
    rb"|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfd].*[\0-\x08]",
    re.DOTALL,
)
_JSON_ROWS = re.compile(rb'\s*(\[\s*)?\{\s*"')
# A table with no extension of its own, such as Excel's "Unicode text": an id and a label or words.
_TABLE_HEADER = re.compile(
    rb'^(?=(?:.*[\t,;])?[" ]*(?:id|isrc)[" ]*(?:[\t,;]|\r?$))(?:.*[\t,;])?[" ]*'
    rb'(?:lyrics|audio|(?:track |song )?title)[" ]*(?:[\t,;]|\r?$)',
    re.IGNORECASE | re.MULTILINE,
)
_DDEX = re.compile(rb"\s*<.*?(?:ddex\.net/xml/|<(?:\w+:)?NewReleaseMessage\b)", re.DOTALL)
_ERN = re.compile(rb"<(?:\w+:)?(?:New|Purge)ReleaseMessage\b")
# What rights teams exchange besides, with what to do instead.
_UNREAD_FORMATS = {
    "a CWR registration file, which holds no lyrics or audio, and is not read: "
    "export its works as CSV": re.compile(rb"HDR(?:[A-Z]{2}[\dA-Z ]{4}|\d{4}).*[\r\n]GRH"),
    "a DDEX sales report (DSR), which is not read": re.compile(rb"(?:#.*\n)*HEAD\tdsrf"),
}
_PICTURE = re.compile(
    rb"RIFF....WEBP|\x89PNG|\xff\xd8\xff|GIF8[79]a|....ftyp(?:hei|mif|avif)|II\*\0|MM\0\*"
    rb"|BM....\0\0\0\0.\0",
    re.DOTALL,
)
_OFFICE_97 = b"\xd0\xcf\x11\xe0"
_LYRIC_XML = re.compile(rb"<(?:\w+:)?tt\b|openlyrics|<QrcInfos|<song>.*<lyrics>", re.DOTALL)
# JSON that is one song's lyrics: NetEase's credits, or the keys of a lyric service's answer.
_LYRIC_JSON = re.compile(
    rb'\A\s*\{ ?(?:"t": ?-?\d+, ?)?"c": ?\[|"(?:lrc|yrc)"\s*:\s*\{|"(?:synced|plain)Lyrics"\s*:'
    rb'|"(?:lyrics|subtitle)_body"\s*:|"lyric"\s*:\s*"\['
)
_WORDS_COLUMN = re.compile(rb'"(?:lyrics|audio)"\s*:\s*["\[]', re.IGNORECASE)


def kind_of_named_file(path: Path) -> Kind:
    """The kind of a file that the user named, which is lyrics unless it is something else."""
    is_known = path.suffix.lower() in (*AUDIO_SUFFIXES, *_MANIFEST_SUFFIXES)
    return kind_of(path.name, b"" if is_known else _head(path))


def kind_of(name: str, head: bytes) -> Kind:
    """The kind of a file with this name and these first bytes.

    A format that is known and not read counts as a manifest, whose reader refuses it by name.
    """
    suffix = Path(name).suffix.lower()
    if suffix in AUDIO_SUFFIXES:
        return Kind.AUDIO
    if suffix in _MANIFEST_SUFFIXES:
        return Kind.MANIFEST
    if suffix == ".json":
        return Kind.LYRICS if _is_lyric_json(head) else Kind.MANIFEST
    if suffix in LYRIC_SUFFIXES and is_json(head) and b'"id"' not in _ascii(head).lower():
        return Kind.LYRICS  # A service's error, which the lyric readers refuse by name.
    return kind_of_content(head)


def kind_of_found_file(path: Path) -> Kind | None:
    """The kind of a file in a folder, or None if it is unrelated, like cover art or a rip log."""
    suffix = path.suffix.lower()
    if suffix in (*AUDIO_SUFFIXES, *_MANIFEST_SUFFIXES):
        return kind_of_named_file(path)
    if _NOT_SONGS.fullmatch(path.name):
        return None
    head = _head(path)
    if suffix == ".json":
        # Downloaders leave one object, with an id, beside each recording.
        keys = set(re.findall(rb'"(id|lyrics|audio)"\s*:', _ascii(head).lower()))
        return Kind.MANIFEST if b"id" in keys and len(keys) > 1 else None
    if _ERN.search(_ascii(head)) if suffix == ".xml" else _unread_text_format(head):
        return Kind.MANIFEST
    if suffix == ".xml" and not _LYRIC_XML.search(_ascii(head)):
        return None
    if suffix in LYRIC_SUFFIXES:
        return kind_of_named_file(path)
    return Kind.AUDIO if kind_of_content(head) is Kind.AUDIO else None


def kind_of_found_name(path: Path) -> Kind | None:
    """The same by name alone, for an S3 prefix, where a look at each would cost a download."""
    suffix = path.suffix.lower()
    if suffix in (*AUDIO_SUFFIXES, *_MANIFEST_SUFFIXES):
        return kind_of_named_file(path)
    is_lyrics = suffix in LYRIC_SUFFIXES and suffix != ".xml"
    return Kind.LYRICS if is_lyrics and not _NOT_SONGS.fullmatch(path.name) else None


def kind_of_content(head: bytes) -> Kind:
    """The kind of a file that begins with `head`."""
    if _AUDIO_MAGIC.match(head):
        return Kind.AUDIO
    if is_json(head) and _is_lyric_json(head):
        return Kind.LYRICS
    tests = is_parquet, is_json, is_zip, is_ddex, unread_format
    if any(test(head) for test in tests) or _TABLE_HEADER.search(_ascii(head)):
        return Kind.MANIFEST
    return Kind.LYRICS


def unread_format(head: bytes) -> str | None:
    """What a file is, if it is in a format that is known and not read."""
    if _PICTURE.match(head):
        return "not a song: it is a picture"
    if head.startswith(b"%PDF-"):
        return "not a song: it is a PDF document. Save its lyrics as plain text"
    if head.startswith(_OFFICE_97):
        return "an Office 97 file (.xls, .doc), or has a password: save it as .xlsx, CSV or text"
    return _unread_text_format(head)


def _unread_text_format(head: bytes) -> str | None:
    text = _ascii(head)
    return next((kind for kind, start in _UNREAD_FORMATS.items() if start.match(text)), None)


def is_zip(head: bytes) -> bool:
    return head.startswith(b"PK\3\4")


def is_ddex(head: bytes) -> bool:
    return _DDEX.match(_ascii(head)) is not None


def is_parquet(head: bytes) -> bool:
    return head.startswith(b"PAR1\x15")


def is_json(head: bytes) -> bool:
    return _JSON_ROWS.match(_ascii(head)) is not None


def _is_lyric_json(head: bytes) -> bool:
    text = _ascii(head)
    return bool(_LYRIC_JSON.search(text)) and not _WORDS_COLUMN.search(text)


def _ascii(head: bytes) -> bytes:
    """`head` decoded just enough to find ASCII syntax, in UTF-16 too."""
    return head[:HEAD_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError:
        return b""  # Whoever reads the file reports why it cannot be.
