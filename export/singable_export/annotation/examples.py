"""Turn annotated pairs into the tokens that an instruction model reads and must write."""

from collections.abc import Sequence
from itertools import islice

from singable.annotation.instruction import EXAMPLES_SHOWN, conversation
from singable.annotation.model import AnnotationPair
from singable.annotation.retrieval import Examples
from singable.models.generation import ChatTokenizer
from singable_export.annotation.batches import Example
from singable_export.annotation.corpus import song_of

IGNORED = -100  # In the place of a token that is not the model's to write.
BARE_PAIRS_JOINED = 8  # In one conversation, whose opening is longer than most lines.


def training_examples(
    tokenizer: ChatTokenizer, pairs: Sequence[AnnotationPair], shown: Examples | None
) -> list[Example]:
    """The pairs as token sequences. If `shown` is None, the lines come without any context."""
    size = BARE_PAIRS_JOINED if shown is None else 1
    return [_example(tokenizer, pairs[at : at + size], shown) for at in range(0, len(pairs), size)]


def _example(
    tokenizer: ChatTokenizer, pairs: Sequence[AnnotationPair], shown: Examples | None
) -> Example:
    chat = tokenizer.chat
    read: list[int] = []
    written: list[int] = []
    for pair in pairs:
        examples = [] if shown is None else _from_other_songs(pair, shown)
        prompt = tokenizer.prompt(conversation(pair.excerpt, examples, shown is not None))
        if read:  # The last reply's end is the first token of `to_user`.
            prompt[: len(chat.opening)] = chat.to_user[1:]
        reply = [*tokenizer.encode(" ".join(pair.annotation.split())), chat.ends[0]]
        read += prompt + reply
        written += [IGNORED] * len(prompt) + reply
    return read[:-1], written[1:]


def _from_other_songs(pair: AnnotationPair, shown: Examples) -> list[AnnotationPair]:
    """The nearest examples from other songs, since a new song has no annotated lines of its own."""
    nearest = (one for one, _ in shown.nearest(pair.excerpt.lyric))
    return list(islice((one for one in nearest if song_of(one) != song_of(pair)), EXAMPLES_SHOWN))
