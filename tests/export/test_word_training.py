"""Training a word table, from a teacher of random embeddings."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from singable.lyrics import Line
from singable.models.word_table import WithWordTable, WordTable
from singable.progress import Progress
from singable.sources.pairs import LinePair
from singable_export.word_table import train_word_table

pytestmark = pytest.mark.slow

WORDS = {"sea": "mar", "bread": "pan", "horse": "caballo", "rain": "lluvia", "key": "llave"}


def test_training_brings_translations_together(runtime, tmp_path):
    pieces = ["[CLS]", "7", *WORDS, *map(str.capitalize, WORDS.values())]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).write_text("{}")
    embeddings = np.random.default_rng(0).standard_normal((len(pieces), 192), np.float32)
    save_file({"embeddings.word_embeddings.weight": embeddings}, tmp_path / "model.safetensors")
    pairs = [
        LinePair(Line(spanish, "es", 2), Line(english, "en", 1), str(source))
        for source in range(40)
        for english, spanish in WORDS.items()
    ]
    path = tmp_path / "words.safetensors"
    train_word_table(pairs, runtime.models, path, Progress(), teacher=str(tmp_path))

    table = WordTable(path)
    cosines = table.encode([*WORDS]) @ table.encode([*WORDS.values()]).T
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    trained = WithWordTable(runtime.models.graphs, path)
    assert trained.recipe.name != runtime.models.recipe.name
    assert trained.encode([pairs[0].a]).shape == runtime.models.encode([pairs[0].a]).shape
