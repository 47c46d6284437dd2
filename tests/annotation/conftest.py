import itertools
import json
import string
import sys

import pytest

from singable.annotation.model import AnnotationPair, Excerpt
from singable.annotation.pairs import write_annotated
from singable_export.cli import main

SLANG = {"whip": "car", "crib": "house", "kicks": "shoes", "dough": "money", "threads": "clothes"}
OWNERS = ("my", "your", "her", "his", "our", "their")
VERBS = ("love", "want", "lost", "found", "sold", "need")


@pytest.fixture(scope="session")
def slang():
    """Made-up pairs that differ in two words, and ten others whose wording none of them has."""
    pairs = [
        AnnotationPair(Excerpt(f"I {verb} {owner} {word}"), f"He {verb} {owner} {plain}.")
        for verb, owner, (word, plain) in itertools.product(VERBS, OWNERS, SLANG.items())
    ]
    return [pair for at, pair in enumerate(pairs) if at % 19], pairs[::19]


@pytest.fixture(scope="session")
def pairs_file(slang, tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "slang.jsonl"
    write_annotated(slang[0], path)
    return path


@pytest.fixture(scope="session")
def export():
    """Runs `singable-export` in this process, and returns its status."""

    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as end:
            patch.setattr(sys, "argv", ["singable-export", *map(str, arguments)])
            main()
        return end.value.code

    return run


@pytest.fixture
def rows_file(tmp_path):
    def write(rows):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        return tmp_path / "rows.jsonl"

    return write


@pytest.fixture(scope="session")
def tiny_chat_model(tmp_path_factory):
    """Makes a random chat model of a served architecture, with a token for each word of `slang`."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    def make(kind="llama"):
        folder = tmp_path_factory.mktemp("chat") / f"tiny-{kind}"
        words = [*SLANG, *SLANG.values(), *OWNERS, *VERBS, "He", "I", *string.punctuation]
        tokens = ["<unk>", "<turn>", "<end>", *words]
        tokenizer = Tokenizer(models.WordLevel({t: i for i, t in enumerate(tokens)}, "<unk>"))
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.Whitespace(),
            decoders.WordPiece(),
        )
        template = (
            "{% for m in messages %}<turn>{{ m.role }} {{ m.content }}<end>{% endfor %}"
            "{% if add_generation_prompt %}<turn>assistant {% endif %}"
        )
        PreTrainedTokenizerFast(
            tokenizer_object=tokenizer,
            eos_token="<end>",
            bos_token="<turn>",
            chat_template=template,
        ).save_pretrained(folder)
        sizes = {"hidden_size": 64, "intermediate_size": 80, "num_hidden_layers": 2}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        config = AutoConfig.for_model(
            kind, vocab_size=len(tokens), initializer_range=0.1, **sizes, **heads
        )
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        return folder

    return make
