"""Tokenise a song without loading the whole vocabulary of 250,000 pieces.

Loading it would add about 40% to the CPU time of a one-song command, and double its memory. A
Unigram model can only choose pieces that occur in the text, so only those are read, from an index
beside the graph. The tokenizer's own code then chooses among them, and the ids are the same.
"""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from tokenizers import Tokenizer
from tokenizers.models import Unigram

from singable.files import atomic_path

_SCHEMA = """
CREATE TABLE pieces (piece TEXT PRIMARY KEY, id INTEGER, score REAL) WITHOUT ROWID;
CREATE TABLE rules (facts TEXT, pipeline TEXT);
"""
_PIECES = "SELECT piece, score, pieces.id FROM json_each(?) JOIN pieces ON piece = value"


def write_index(tokenizer: Tokenizer, path: Path) -> None:
    """Write the index of a tokenizer's pieces. It is left empty unless the model is Unigram."""
    # The scores as the library read them: it rounds differently from Python, and that breaks ties.
    pipeline = json.loads(tokenizer.to_str())
    model, frame = pipeline["model"], tokenizer.encode("").ids
    is_plain = model["type"] == "Unigram" and not model.get("byte_fallback") and len(frame) == 2
    with atomic_path(path) as partial, closing(sqlite3.connect(partial)) as index, index:
        index.executescript(_SCHEMA)
        if is_plain and model["unk_id"] is not None and tokenizer.pre_tokenizer:
            pieces = [(piece, at, score) for at, (piece, score) in enumerate(model["vocab"])]
            facts = {
                "frame": frame,
                "unknown": model["unk_id"],
                "lowest": min(score for _, _, score in pieces),
                "longest": max(len(piece) for piece, _, _ in pieces),
                "special": [token["content"] for token in pipeline["added_tokens"]],
            }
            pipeline |= {"added_tokens": [], "model": {"type": "Unigram", "vocab": [["", 0]]}}
            index.executemany("REPLACE INTO pieces VALUES (?, ?, ?)", sorted(pieces))
            rules = json.dumps(facts), json.dumps(pipeline)
            index.execute("INSERT INTO rules VALUES (?, ?)", rules)


def look_up(path: Path, texts: Sequence[str]) -> list[list[int]] | None:
    """Each text's token ids, or None where only the whole tokenizer can tell them."""
    location = f"{path.resolve().as_uri()}?immutable=1&mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(location, uri=True)) as index:
        for facts, pipeline in index.execute("SELECT facts, pipeline FROM rules"):
            return _ids(index, Tokenizer.from_str(pipeline), texts, **json.loads(facts))
    return None


def _ids(
    index: sqlite3.Connection,
    pipeline: Tokenizer,
    texts: Sequence[str],
    *,
    frame: list[int],
    unknown: int,
    lowest: float,
    longest: int,
    special: list[str],
) -> list[list[int]] | None:
    normalizer, splitter = pipeline.normalizer, pipeline.pre_tokenizer
    normal = [normalizer.normalize_str(text) if normalizer else text for text in texts]
    if any(token in text for text in (*texts, *normal) for token in special):
        return None
    lines = [[word for word, _ in splitter.pre_tokenize_str(text)] for text in normal]
    words = {word for line in lines for word in line}
    parts = {
        word[start:end]
        for word in words
        for start in range(len(word))
        for end in range(start + 1, min(start + longest, len(word)) + 1)
    }
    found = index.execute(_PIECES, [json.dumps(list(parts))]).fetchall()
    # An unknown character is scored by the worst piece of the whole vocabulary.
    pieces = [("<unk>", lowest, unknown), *found]
    model = Unigram([(piece, score) for piece, score, _ in pieces], 0, False)
    ids = {word: [pieces[token.id][2] for token in model.tokenize(word)] for word in words}
    return [[frame[0], *(at for word in line for at in ids[word]), frame[1]] for line in lines]
