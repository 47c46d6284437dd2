"""The report as a page and in a terminal."""

import re
from html.parser import HTMLParser

import pytest

from singable import Source
from singable.analysis.html import STYLESHEET, evidence_html, page_html
from singable.analysis.html.differences import differing_words
from singable.cli.report_display import show_report

HOSTILE = '<img src=x onerror=alert(1)>"</title></style>[bold red]{{ 7*7 }}\x1b]0;x\x07'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.lines, self._in_line = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if ("class", "ev-line") in attributes:
            self.lines.append(dict(attributes, text=""))
            self._in_line = True

    def handle_endtag(self, tag):
        self._in_line &= tag != "span"

    def handle_data(self, data):
        if self._in_line:
            self.lines[-1]["text"] += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.elements if name in attributes]


@pytest.fixture(scope="module")
def hostile(report, lines):
    words = ['if 1 < 2 & you > me, say "so"', "sing [/bold] :smile: <script>go</script> on"]
    text = "\n".join([*words, *lines["spare-key"]])
    # Control characters are refused in a new id, but a stored or exported song may have them.
    first = Source(HOSTILE, text, artist=HOSTILE, verbatim=True)
    return report(first, Source("b", text, title=HOSTILE + "2", verbatim=True))


def test_lines_carry_what_a_page_needs_to_play_them(engine, examples):
    result = engine.report(examples / "night-train.de.lrc", engine.song("night-train"))
    page = Page(evidence_html(result))
    second = page.lines[2]
    assert second["text"] == "Ich stell den Koffer an die Tür"
    names = "data-side", "data-line", "data-start", "data-end", "lang", "dir"
    assert [second[name] for name in names] == ["query", "2", "6.4", "9.6", "de", "auto"]
    assert "data-start" not in page.lines[3]
    ids = page.values("id")
    assert len(set(ids)) == len(ids)
    assert {link.removeprefix("#") for link in page.values("href")} <= set(ids)


def test_users_text_stays_text_in_html(hostile):
    fragment, whole = evidence_html(hostile), page_html(hostile)
    for html, styles in ((fragment, 0), (whole, 1)):
        page = Page(html)
        tags = [tag for tag, _ in page.elements]
        assert not {"script", "img", "link"} & set(tags)
        assert (tags.count("style"), page.values("style"), page.values("src")) == (styles, [], [])
        assert "\x1b" not in html
        assert "{{ 7*7 }}" in html
        assert [line["text"] for line in page.lines[::2]] == [
            one.text for one in hostile.query.lines
        ]
    assert STYLESHEET.strip() in whole
    assert not re.search(r"url\(|@import", whole)


def test_users_text_stays_text_in_a_terminal(hostile, capsys):
    show_report(hostile)
    shown = capsys.readouterr().out
    assert "\x1b" not in shown
    assert "[bold red]" in shown
    assert ":smile:" in shown


def test_withheld_lines_are_not_given_away_by_marks(open_engine, catalogue, songs):
    variant = Source("variant", songs["spare-key"].replace("couch", "sofa"))
    for withheld in (False, True):
        with open_engine(catalogue, withhold_lyrics=withheld) as engine:
            html = page_html(engine.report(variant, engine.song("spare-key")))
        assert ("couch" in html, "<mark>sofa</mark>" in html) == (not withheld, not withheld)


@pytest.mark.parametrize(
    ("text", "other", "marked"),
    [
        ("Sail on, my paper boat", "sail on my little boat!", ["paper"]),
        ("我爱你们", "我爱他们", ["你"]),
        ("Navega, barco de papel", "Sail on, my paper boat", []),
    ],
)
def test_only_the_differences_of_like_lines_are_marked(text, other, marked):
    pieces = differing_words(text, other)
    assert "".join(piece for piece, _ in pieces) == text
    assert [piece for piece, differs in pieces if differs] == marked


def test_a_long_song_shows_every_line_beside_a_small_heat_map(report, lines):
    result = report(lines["paper-boats"] * 25, lines["paper-boats.es.txt"] * 7)
    heat_map = result.heat_map
    assert (len(heat_map.values), heat_map.lines_per_row) == (100, 4)
    assert (len(heat_map.values[0]), heat_map.lines_per_column) == (56, 2)
    shown = {(line["data-side"], line["data-line"]) for line in Page(evidence_html(result)).lines}
    assert len(shown) == 400 + 112


@pytest.mark.parametrize("other", [["[Instrumental]"], ["oh yeah"], ["one lonely line of words"]])
def test_next_to_nothing_can_be_shown(report, lines, other, capsys):
    for result in (report(other, lines["spare-key"]), report(lines["spare-key"], other)):
        show_report(result)
        assert result.verdict in capsys.readouterr().out
        assert len(Page(page_html(result)).lines) == len(result.query.lines + result.song.lines)
