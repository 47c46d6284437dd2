import shutil


def test_the_report_goes_to_the_terminal_to_json_and_to_a_page(singable, examples, tmp_path):
    songs, page = (
        (examples / "paper-boats.ko.txt", examples / "paper-boats.es.txt"),
        tmp_path / "r.html",
    )
    shown = singable("compare", *songs).out
    for part in ("16 of 16 lines alike", "lines 5-8, 13-16", "작은 종이배를 접어", "Heat map"):
        assert part in shown
    [row] = singable("compare", *songs, "--json", "--html", page).rows
    assert list(row)[:6] == ["a", "b", "verdict", "reason", "paper_score", "match"]
    assert len(row["pairs"]) == len(row["heat_map"]["values"]) == 16
    assert "작은 종이배를 접어" in page.read_text("utf-8")


def test_a_page_never_replaces_a_song_or_waits_on_a_missing_folder(singable, examples, tmp_path):
    song = shutil.copy(examples / "unrelated.txt", tmp_path / "song.txt")
    for page in (song, tmp_path / "missing" / "report.html", tmp_path):
        assert singable("compare", examples / "unrelated.txt", song, "--html", page).status == 2
    assert song.read_bytes() == (examples / "unrelated.txt").read_bytes()
