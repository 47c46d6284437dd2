from singable.lyrics.model import RawLine
from singable.transcription.language_vote import LanguageVote, keeps_own_language

VERSE = [RawLine(" ".join(f"word{n}" for n in range(25)), confidence=0.6)]
SCRAP = [RawLine("three stray words", confidence=0.4)]


def test_an_intro_has_no_say():
    vote = LanguageVote()
    vote.cast({"nn": 0.99, "es": 0.01}, [])
    assert vote.winner() is None
    for _ in range(3):
        vote.cast({"nn": 0.99, "es": 0.01}, SCRAP)
    vote.cast({"nn": 0.2, "es": 0.8}, VERSE)
    assert vote.winner() == "es"


def test_a_close_first_verse_is_outvoted():
    vote = LanguageVote()
    vote.cast({"eu": 0.5, "en": 0.4}, VERSE)
    assert vote.best_guess({"eu": 0.1, "en": 0.8}) == "en"
    vote.cast({"eu": 0.1, "en": 0.8}, VERSE)
    assert vote.winner() == "en"


def test_only_a_sure_window_departs_from_the_vote():
    vote = LanguageVote()
    for _ in range(3):
        vote.cast({"en": 0.9, "es": 0.1}, VERSE)
    assert vote.best_guess({"en": 0.3, "es": 0.7}) == "en"
    assert vote.best_guess({"en": 0.03, "es": 0.97}) == "es"


def test_a_window_keeps_its_own_language_only_if_it_is_sure_and_sung():
    assert keeps_own_language(0.97, VERSE)
    assert not keeps_own_language(0.7, VERSE)
    assert not keeps_own_language(0.97, SCRAP)
