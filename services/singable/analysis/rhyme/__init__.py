"""End rhyme in English, Spanish, German and Korean."""

from singable.analysis.rhyme.endings import LANGUAGES, ending_of
from singable.analysis.rhyme.schemes import find_schemes
from singable.analysis.rhyme.sound import Ending

__all__ = ["LANGUAGES", "Ending", "ending_of", "find_schemes"]
