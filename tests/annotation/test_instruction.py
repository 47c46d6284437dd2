from itertools import pairwise

import numpy as np
import pytest
import torch

from singable import Engine, SingableError, Source
from singable.annotation.instruction import LEAD_IN, conversation
from singable.annotation.model import AnnotationPair, Excerpt
from singable.annotation.saved import read_manifest
from singable.errors import CancelledError
from singable.models.embedded import EmbeddedGenerator
from singable.models.generation import Decoding, GraphGenerator, whole_sentences
from singable.models.repository import GENERATOR
from singable.stages import Trace, tracing

SMALLEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_model_is_shown_the_neighbours_and_the_nearest_example_last():
    examples = [
        AnnotationPair(Excerpt("nearest"), "First."),
        AnnotationPair(Excerpt("further"), "Second. " + "x " * 200),
    ]
    *shown, question, start = conversation(Excerpt("my whip", "one", "two", "Tide"), examples)
    assert "further" in shown[0] and "nearest" in shown[2] and shown[1::2] == ["Second.", "First."]
    assert all(part in question for part in ("before: one", "after: two", "Tide", "my whip"))
    assert start == "" and conversation(Excerpt("my whip"), [])[-1] == LEAD_IN


def test_bare_lines_share_a_conversation_and_only_the_replies_are_taught(tiny_chat_model):
    from singable_export.annotation.chat_model import ChatModel
    from singable_export.annotation.examples import IGNORED, training_examples

    tokenizer = ChatModel(tiny_chat_model()).tokenizer
    pairs = [
        AnnotationPair(Excerpt("my whip", before="dough"), "my car"),
        AnnotationPair(Excerpt("crib"), "house"),
    ]
    [(read, written)] = training_examples(tokenizer, pairs, None)
    assert read == tokenizer.prompt(["my whip", "my car", "crib", "house"])
    end = tokenizer.chat.ends[:1]
    taught = tokenizer.encode("my car") + end + tokenizer.encode("house") + end
    assert [token for token in written if token != IGNORED] == taught
    assert all(
        token in (IGNORED, after) for token, after in zip(written, read[1:] + end, strict=True)
    )


def test_a_reply_neither_ends_early_nor_repeats_itself():
    assert Decoding(3, 9, 0).banned([7, 7], ends=[2]) == [2]
    assert Decoding(3, 9, 3).banned([5, 6, 7, 5, 6, 8, 5, 6], ends=[2]) == [7, 8]
    assert whole_sentences("He says “go.” It costs 3.5") == "He says “go.”"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["llama", "qwen2"])
def test_the_graph_computes_what_torch_does(tiny_chat_model, kind, tmp_path):
    from singable_export.annotation.chat_model import ChatModel
    from singable_export.annotation.graph import build_generator

    folder = tiny_chat_model(kind)
    assert build_generator(folder, None, tmp_path) > 0.999
    model, graph = ChatModel(folder), GraphGenerator(tmp_path / GENERATOR)
    asked = [["I sold her whip", ""], ["my crib", "house", "dough", "He"]]
    ids, past = model.tokenizer.prompt(asked[1]), None
    expected = model.model(torch.tensor([ids])).logits[0].numpy()
    for start, end in pairwise([0, *range(len(ids) - 4, len(ids) + 1)]):
        logits, past = graph.step(ids[start:end], past)
        np.testing.assert_allclose(logits, expected[end - 1], atol=0.1)
    opening = len(model.tokenizer.chat.opening)
    logits, _ = graph.step(ids[opening:], graph.step(ids[:opening])[1])
    np.testing.assert_allclose(logits, expected[-1], atol=0.1)
    decoding = Decoding(3, 6, 2)
    alone = [next(model.generate([turns], decoding)) for turns in asked]
    assert list(model.generate(asked, decoding)) == alone
    assert model.tokenizer.chat.ends[0] not in model.tokenizer.encode("my <end> crib")
    with tracing(Trace(cancelled=lambda: True)), pytest.raises(CancelledError):
        next(EmbeddedGenerator(tmp_path).generate(asked, decoding))


@pytest.mark.slow
@pytest.mark.parametrize("lines", ["--context", "--bare"])
def test_fine_tuning_reaches_the_served_graph(export, tiny_chat_model, pairs_file, tmp_path, lines):
    options = ["--model", tiny_chat_model(), lines]
    options += ["--epochs", 24, "--learning-rate", 0.01, "--batch-size", 16]
    folder = tmp_path / "tuned"
    assert export("train-annotator", "instruction", pairs_file, "--output", folder, *options) == 0
    losses = read_manifest(folder)["dev_losses"]
    assert min(losses) < losses[0] / 2
    with Engine.open(annotator=str(folder), cache=tmp_path / "cache") as engine:
        [known] = engine.annotate(Source("song", "I want my crib"))
        assert (known.origin, known.retrieved_from) == ("retrieved", "I want my crib")
        assert not (tmp_path / "cache").exists()
        [new] = engine.annotate(Source("song", "I love my whip"))
    assert (new.origin, new.annotator) == ("generated", "tiny-llama, fine-tuned")
    assert new.text.startswith("He ") and new.text.endswith(".")


@pytest.mark.slow
def test_a_model_from_the_hub_answers_with_no_training(songs):
    with Engine.open(annotator=SMALLEST_MODEL) as engine:
        [one] = engine.annotate(Source("night-train", songs["night-train"]), [2])
    assert one.origin == "generated" and "SmolLM2" in one.provenance
    assert len(one.text.split()) > len(LEAD_IN.split()) + 3


@pytest.mark.slow
def test_a_model_that_cannot_chat_is_refused(tiny_backbone, tmp_path):
    with pytest.raises(SingableError, match="xlm-roberta cannot be served"):
        Engine.open(annotator=str(tiny_backbone), cache=tmp_path).annotate(Source("s", "my whip"))
