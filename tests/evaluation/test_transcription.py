from singable.evaluation.transcription import Hearing, summarise_hearings

TRUE = "We fold our boats\nAnd take them out\nInto the rain"


def test_words_and_breaks_are_scored_apart_and_case_is_no_error():
    figures = summarise_hearings(
        [Hearing(TRUE, "en", ["we fold our coats, and take them out", "into the rain"])]
    )
    assert (figures["words"], figures["substitutions"], figures["wer"]) == (11, 1, 0.0909)
    assert (figures["line_precision"], figures["line_recall"]) == (1, 0.5)


def test_a_recording_in_which_nothing_was_heard_counts():
    figures = summarise_hearings([Hearing(TRUE, "und", [])])
    assert (figures["wer"], figures["deletions"], figures["line_f1"]) == (1, 11, None)


def test_no_recordings_give_no_figures():
    assert summarise_hearings([])["wer"] is None
