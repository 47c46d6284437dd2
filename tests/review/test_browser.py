"""The page in real Chromium, against a real gateway."""

import csv
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from servers import until

from singable import Source
from singable.annotation.model import AnnotationPair, Excerpt
from singable.annotation.retrieval import save_retrieval
from tests.review.browsing import line, paste, ready_for, sign_in
from tests.review.conftest import key_of

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'


@pytest.fixture
def other_site(tmp_path):
    """Serves `tmp_path` from another origin."""
    (tmp_path / "index.html").write_text("<!doctype html><title>Another site</title>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


def hears_line(page, number, start, end):
    expect(line(page, "query", number)).to_have_attribute("data-playable", "")
    line(page, "query", number).click()
    played = """audio => new Promise(resolve => {
        const done = () => audio.played.length && audio.paused
            ? resolve([audio.played.start(0), audio.played.end(0)]) : setTimeout(done, 50);
        done();
    })"""
    first, last = page.locator("audio").evaluate(played)
    assert first == pytest.approx(start, abs=0.3)
    assert end <= last < 25  # It stopped by itself, short of the recording's 30 s.


def test_an_upload_shows_progress_and_its_lines_can_be_heard_also_from_the_queue(
    visit, recording, served
):
    page, release = visit(served), served.hold("screen")
    page.locator("input[type=file]").set_input_files(recording)
    expect(page.get_by_text("Searching the catalogue")).to_be_visible()
    release.set()
    expect(page.locator(".candidate").first).to_contain_text("Night Train")
    hears_line(page, 3, 3, 4)

    page.get_by_label("Keep a copy of the audio").check()
    page.get_by_role("button", name="Add to the queue").click()
    page.get_by_label("Your name").fill("検査 1")
    page.keyboard.press("Enter")
    ready_for(page, "take")
    hears_line(page, 5, 6, 7)
    page.keyboard.press("a")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    [item] = served.gateway.engine.reviews.items("accept")
    assert (item.decision.reviewer, item.decision.song_id) == ("検査 1", "night-train")


def test_a_paste_shows_the_evidence_for_each_candidate_and_explains_a_line(
    visit, serve, spanish, songs, tmp_path
):
    first = songs["paper-boats"].splitlines()[0]
    save_retrieval([AnnotationPair(Excerpt(first), "Children make toys.")], tmp_path / "annotator")
    page = visit(serve(annotator=str(tmp_path / "annotator")))
    paste(page, spanish)
    expect(page.locator(".query")).to_contain_text("Match")
    pair = page.locator(".ev-pair").first
    expect(pair.locator(".ev-line")).to_have_text([spanish.splitlines()[0], first])

    for key in "jje":
        page.keyboard.press(key)
    expect(page.locator(".explanation")).to_contain_text("Children make toys.Retrieved from")
    page.get_by_role("link", name="Heat map").click()
    expect(page.locator("#ev-heat-map")).to_be_in_viewport()

    second = page.locator(".candidate").nth(1)
    page.keyboard.press("2")
    expect(second).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".ev-coverage").last).to_contain_text(second.locator("strong").inner_text())


def test_decisions_by_keyboard_survive_a_restart(visit, serve, keys, enqueue, spanish):
    for name in ("one", "two", "three", "four", "five"):
        enqueue(name, "\n".join(spanish.splitlines()[:4]))
    served = serve(api_keys_file=keys)
    page = visit(served, "review", "first")
    ready_for(page, "one")
    expect(page.get_by_role("link", name="Identify")).to_be_hidden()
    other = visit(served, "review", "second")
    ready_for(other, "two")

    page.keyboard.press("r")
    ready_for(page, "three")
    page.keyboard.press("z")
    ready_for(page, "one")
    page.keyboard.type("na sure thing\na")
    ready_for(page, "three")
    page.keyboard.press("s")
    ready_for(page, "four")
    page.keyboard.type("ospare")
    expect(page.locator("dialog .row")).to_have_count(1)
    page.keyboard.type("\n\n")
    ready_for(page, "five")
    ready_for(other, "two")
    other.keyboard.press("u")
    ready_for(other, "three")

    served.stop()
    served.ended.result(60)
    page = visit(serve(api_keys_file=keys), "queue?state=accept", "second")
    expect(page.locator(".row")).to_contain_text("AcceptedPaper Boatsa sure thingfirst")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = [
            [row[n] for n in ("query", "decision", "work", "reviewer")]
            for row in csv.DictReader(file)
        ]
    assert rows == [
        ["one", "accept", "paper-boats", "first"],
        ["two", "unsure", "", "second"],
        ["four", "other", "spare-key", "first"],
    ]


def test_a_lease_is_renewed_while_the_item_is_open_and_given_back_after(
    visit, serve, keys, enqueue, spanish
):
    item, served = enqueue("one", spanish), serve(api_keys_file=keys, lease_seconds=20)
    page = visit(served, "review", "first")
    with page.expect_response(lambda reply: reply.request.method == "PUT"):
        ready_for(page, "one")
    other = visit(served, f"review?item={item}", "second")
    expect(other.get_by_text("first is reviewing this item")).to_be_visible()
    expect(other.get_by_role("button", name="Reject")).to_be_disabled()
    page.get_by_role("link", name="Catalogue").click()
    ready_for(other, "one")
    assert served.gateway.engine.reviews.get(item).held_by == "second"


def test_a_failed_upload_says_why_and_the_next_one_works(visit, serve, examples):
    page = visit(serve(max_audio_bytes=5000))
    page.get_by_label("Or paste its lyrics").fill("half a thought")
    for content, cause in (
        (b"\0\1junk" * 99, "junk.mp3"),
        (b"", "is empty"),
        (b"\0" * 5001, "SINGABLE_MAX_AUDIO_BYTES"),
    ):
        file = {"name": "junk.mp3", "mimeType": "audio/mpeg", "buffer": content}
        page.locator("input[type=file]").set_input_files(file)
        expect(page.get_by_role("alert")).to_contain_text(cause)
    expect(page.get_by_label("Or paste its lyrics")).to_have_value("half a thought")
    drop = """(zone, text) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "de.lrc"));
        zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.locator(".drop").evaluate(drop, (examples / "night-train.de.lrc").read_text("utf-8"))
    expect(page.locator(".candidate").first).to_contain_text("Night Train")


def test_a_wrong_key_is_refused_and_a_revoked_one_signs_out(visit, serve, keys):
    served = serve(api_keys_file=keys)
    page = visit(served, "catalogue", "stranger")
    expect(page.get_by_role("alert")).to_have_text("The API key is not known")
    expect(page.get_by_role("navigation")).to_be_hidden()
    sign_in(page, key_of("reader"))
    expect(page.locator(".row")).to_have_count(6)
    assert not page.context.cookies()

    keys.write_text(f"admin read {key_of('admin')}")
    until(lambda: len(served.gateway.keys._callers) == 1)
    page.locator(".row").first.click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_another_site_gets_nothing_done_even_with_no_keys(visit, served, other_site, spanish):
    page = visit(served, host="rebound.test")
    expect(page.locator("body")).to_contain_text("SINGABLE_ALLOWED_HOSTS")
    assert page.evaluate("async () => (await fetch('/api/v1/songs')).status") == 403

    page.goto(other_site)
    api = f"http://127.0.0.1:{served.gateway.settings.http_port}/api/v1"
    send = """async ([api, body]) => {
        const simple = { method: "POST", mode: "no-cors", body };
        await fetch(`${api}/identify?enqueue=true`, simple).catch(() => {});
        return fetch(`${api}/songs`).then(() => "read", () => "not read");
    }"""
    assert page.evaluate(send, [api, spanish]) == "not read"
    assert served.metric("singable_requests_total", method="http.Identify", code="cross_site") == 1
    assert not any(served.gateway.engine.reviews.counts().values())


def test_html_in_lyrics_and_labels_stays_text(visit, serve, keys, engine, enqueue, songs):
    heard = [*songs["spare-key"].splitlines()[:6], f"and then {MARKUP} we sang"]
    transcript = {"audio_sha256": "0", "model": MARKUP, "language": "en", "given_language": None}
    transcript["lines"] = [{"text": text} for text in heard]  # Which no reader cleans of tags.
    labels = {"title": MARKUP, "artist": MARKUP, "work": MARKUP, "transcripts": [transcript]}
    labels["fields"] = {MARKUP: MARKUP, "audio_url": "javascript:alert(3)"}
    engine.add(Source(MARKUP, **labels))
    engine.remove("spare-key")
    enqueue(f"{MARKUP}!", **labels)

    def is_all_text():
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main :is(img, script)").count() == 0

    page = visit(serve(api_keys_file=keys), "review", "admin")
    ready_for(page, MARKUP)
    for side in ("query", "song"):
        expect(line(page, side, 7)).to_have_text(heard[-1])
    is_all_text()
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#toast")).to_contain_text(MARKUP)
    page.goto(page.url.partition("#")[0] + "#/queue?state=accept")
    is_all_text()
    page.get_by_role("link", name="Catalogue").click()
    page.get_by_role("searchbox").fill("onerror")
    expect(page.locator(".songs .row")).to_have_count(1)
    is_all_text()
    page.locator(".row").click()
    expect(page.locator(".ev-line").last).to_have_text(heard[-1])
    is_all_text()
    page.get_by_role("link", name="Identify").click()
    paste(page, "\n".join(heard))
    expect(page.locator(".ev-pair").first).to_be_visible()
    is_all_text()


def test_a_recording_is_played_from_an_allowed_origin_only(
    visit, serve, keys, enqueue, examples, other_site, wav, tmp_path
):
    (tmp_path / "take.wav").symlink_to(wav)
    timed = (examples / "night-train.de.lrc").read_text("utf-8")
    enqueue("one", timed, fields={"audio_url": f"{other_site}/take.wav"})
    not_allowed = other_site.replace("localhost", "127.0.0.1")
    enqueue("two", timed, fields={"audio_url": f"{not_allowed}/take.wav"})
    page = visit(serve(api_keys_file=keys, audio_origins=other_site), "review", "first")
    ready_for(page, "one")
    expect(page.locator("audio")).to_have_js_property("duration", 30)
    page.keyboard.press("s")
    ready_for(page, "two")
    expect(page.locator("[data-playable]")).to_have_count(0)
    page.locator("input[type=file]").set_input_files(wav)
    hears_line(page, 1, 3.2, 6.4)


def test_it_fits_a_phone_in_the_dark_and_in_any_script(visit, serve, keys, enqueue, examples):
    arabic = "نطوي قواربنا الورقية الصغيرة\nونأخذها إلى الخارج تحت المطر\nالماء يجري في الشارع"
    enqueue("x" * 200, arabic, title="قوارب من ورق")
    enqueue("종이배", (examples / "paper-boats.ko.txt").read_text("utf-8"))
    phone = {"viewport": {"width": 320, "height": 640}, "color_scheme": "dark", "has_touch": True}
    page = visit(serve(api_keys_file=keys), "queue", "admin", **phone)

    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= 320

    expect(page.locator(".row")).to_have_count(2)
    assert fits()
    page.get_by_role("button", name="Start reviewing").tap()
    for title, language, direction in (("قوارب من ورق", "ar", "rtl"), ("종이배", "ko", "ltr")):
        ready_for(page, title)
        expect(line(page, "query", 1)).to_have_attribute("lang", language)
        expect(line(page, "query", 1)).to_have_css("direction", direction)
        assert fits()
        expect(page.get_by_role("button", name="Unsure")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Unsure").tap()
    brightness = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert page.evaluate(brightness) < 50
    page.get_by_label("Switch between light and dark").tap()
    assert page.evaluate(brightness) > 200


def test_explain_is_offered_only_for_a_line_with_grounds(visit, served, songs):
    page = visit(served)
    paste(page, f"We was runnin' from the feds\n{songs['night-train']}")
    lines, explain = (
        page.locator(".ev-line[data-side=query]"),
        page.get_by_text("Explain this line"),
    )
    lines.filter(has_text="the feds").first.click()
    explain.click()
    expect(page.locator(".explanation")).to_contain_text("“feds” means federal agents")
    lines.filter(has_text=songs["night-train"].splitlines()[1]).first.click()
    page.keyboard.press("e")
    expect(page.get_by_text("This line cannot be explained.")).to_be_visible()
    expect(explain).to_be_hidden()


def test_the_spans_of_a_tune_are_drawn_and_can_be_heard_on_both_sides(
    visit, served, engine, recordings
):
    engine.add(Source("reel", audio=recordings["reel"]), signals="tune")
    upload = Source("Upload", audio=recordings["version"])
    answer = engine.identify(upload, signals="tune", enqueue=True, keep_audio=True)
    [span] = answer.matches[0].tune.spans
    page = visit(served, "review")
    page.get_by_label("Your name").fill("first")
    page.keyboard.press("Enter")
    tune = page.get_by_role("region", name="The tune")
    expect(tune).to_contain_text("3 semitones higher")
    expect(tune.locator("polygon")).to_have_count(1)
    tune.locator("input[type=file]").set_input_files(recordings["reel"])
    sides = ("upload", ".query audio", span.query_start), ("song", ".tune audio", span.song_start)
    for name, player, start in sides:
        expect(page.locator(player)).to_be_visible()
        tune.get_by_role("button", name=f"Hear the {name}").click()
        audio = page.locator(player)
        until(lambda audio=audio: audio.evaluate("audio => audio.played.length && !audio.paused"))
        assert audio.evaluate("audio => audio.played.start(0)") == pytest.approx(start, abs=0.3)
    assert page.locator(".query audio").evaluate("audio => audio.paused")
    page.get_by_role("button", name="Accept").click()
    until(lambda: engine.reviews.get(answer.item).state == "accept")
