import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from singable.lyrics.model import RawLine
from singable.transcription.line_breaks import break_into_lines, mend_sentences

# A bar marks each expected break.
CASES = {
    "a short line stays whole": ("en", "Oh, carry me, my love. Go on."),
    "a long line with no cue stays whole": (
        "en",
        "and if you ever reach the other side of the sea",
    ),
    "sentences": ("en", "The guard is turning off the lamps. |My tea is cold, the window gray."),
    "capitals": ("en", "We fold our little paper boats |And take them out into the rain"),
    "commas": ("es", "el agua por la calle va, |los lleva por el callejón hasta el mar"),
    "I is no sign of a line": ("en", "Tonight I know I count the bridges |And soon we ride away"),
    "nor is a title": ("en", "I gave my only ticket to Mr. Moon last night"),
    "nor a German noun": ("de", "Ich stell den Koffer an die Tür |Ein Fremder teilt sein Brot"),
    "Chinese punctuation": ("zh", "我们把报纸折成小船，|带着它们走进雨里。|河水沿着街道奔跑"),
    "Chinese spaces": ("zh", "我们把报纸折成小船 |带着它们走进雨里"),
    "Japanese": ("ja", "コーヒーはもう冷めた、|「夜の列車で帰ろう」"),
    "Korean": ("ko", "작은 종이배를 접어, |빗속으로 들고 나가"),
}


@pytest.mark.parametrize(("language", "marked"), CASES.values(), ids=CASES)
def test_breaks(language, marked):
    lines = break_into_lines(RawLine(marked.replace("|", "")), language)
    assert [line.text for line in lines] == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize(("text", "joiner"), [("word " * 48, " "), ("船" * 48, "")])
def test_a_verse_with_no_cues_is_still_cut_to_size(text, joiner):
    lines = break_into_lines(RawLine(text), "en")
    assert 3 <= len(lines) <= 8
    assert joiner.join(line.text for line in lines) == text.strip()


def test_lines_share_the_time_and_keep_the_confidence():
    segment = RawLine("one two three four five six. One two three four five six.", 10, 16, 0.7)
    lines = break_into_lines(segment, "en")
    assert [(x.start, x.end, x.confidence) for x in lines] == [(10, 13, 0.7), (13, 16, 0.7)]


@settings(deadline=None)
@given(st.text("aIé ,.'“「」船のー한กि-1", max_size=120))
def test_no_character_is_lost_or_added(text):
    lines = [line.text for line in break_into_lines(RawLine(text), "en")]
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(line and line in text for line in lines)


def test_a_sentence_cut_in_two_is_mended():
    pieces = [RawLine("My sister waits beside", 1, 3, 0.9), RawLine("the sea.", 3, 4, 0.8)]
    assert mend_sentences(pieces) == [RawLine("My sister waits beside the sea.", 1, 4, 0.8)]


@pytest.mark.parametrize(
    "second",
    [RawLine("past every field", 3, 4), RawLine("Past it.", 3, 4), RawLine("past it.", 8, 9)],
    ids=["unpunctuated lyrics", "a new sentence", "after a pause"],
)
def test_separate_lines_stay_apart(second):
    lines = [RawLine("carry me across the dark", 1, 3), second]
    assert mend_sentences(lines) == lines
