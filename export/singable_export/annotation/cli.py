"""The annotators' commands of `singable-export`. Each imports its libraries only when it runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from singable.annotation.grounded import save_grounded
from singable.annotation.instruction import DEFAULT_MODEL
from singable.annotation.model import AnnotationPair
from singable.annotation.pairs import read_annotated, write_annotated
from singable.annotation.retrieval import LEAST_SIMILARITY, save_retrieval
from singable.annotation.saved import check_unused
from singable.errors import InvalidInputError
from singable.terminal import notice, progress
from singable_export.annotation.corpus import by_sentence, cleaned, held_out
from singable_export.annotation.objective import Objective
from singable_export.hub import fetch
from singable_export.parameters import MODEL_HELP, Output
from singable_export.quiet import quieten_libraries

app = typer.Typer()
train = typer.Typer(no_args_is_help=True, help="Train an annotator from a pairs file.")
app.add_typer(train, name="train-annotator")

DEV_SHARE = 0.05

Pairs = Annotated[Path, typer.Argument(help="JSONL or CSV: lyric, annotation, and perhaps song.")]
Dev = Annotated[
    Path | None, typer.Option(help="Pairs to tune on.", show_default="a twentieth of the songs")
]
Sentences = Annotated[
    bool, typer.Option("--sentences/--whole", help="One pair a sentence, or whole annotations.")
]
TuneFor = Annotated[Objective, typer.Option(help="What to maximise on dev.")]
Device = Annotated[Literal["cpu", "cuda"], typer.Option()]
Model = Annotated[str, typer.Option(help=f"{MODEL_HELP}, of an instruction model.")]
Share = Annotated[float, typer.Option(min=0.001, max=0.45, help="Of the songs.")]


@app.command()
def prepare_annotations(
    pairs: Pairs,
    output: Output,
    dev_share: Share = DEV_SHARE,
    test_share: Share = DEV_SHARE,
    sentences: Sentences = False,
) -> None:
    """Keep the English annotations that are more than a link, and split them by song."""
    files = [output / f"{name}.jsonl" for name in ("train", "dev", "test")]
    if taken := [file for file in files if file.exists()]:
        raise InvalidInputError(f"{taken[0]} is taken: remove it, or choose another --output")
    kept, dropped = cleaned(read_annotated(pairs))
    for reason, count in dropped.items():
        notice(f"Dropped {count:,}: {reason}")
    rest, test = held_out(kept, test_share)
    rest, dev = held_out(rest, dev_share / (1 - test_share))
    output.mkdir(parents=True, exist_ok=True)
    for file, part in zip(
        files, (by_sentence(rest) if sentences else rest, dev, test), strict=True
    ):
        write_annotated(part, file)
        notice(f"Wrote {len(part):,} pairs to {file}")


@train.command()
def grounded(pairs: Pairs, output: Output) -> None:
    """The default annotator, which also gives your annotation of the same or a very close line."""
    check_unused(output)
    save_grounded(read_annotated(pairs), output)
    _finished(output)


@train.command()
def retrieval(
    pairs: Pairs,
    output: Output,
    least_similarity: Annotated[
        float, typer.Option(min=0, max=1, help="Decline below this cosine. 0 always answers.")
    ] = LEAST_SIMILARITY,
) -> None:
    """The annotation of the nearest lyric, by TF-IDF cosine."""
    check_unused(output)
    save_retrieval(read_annotated(pairs), output, least_similarity)
    _finished(output)


@train.command()
def phrases(
    pairs: Pairs,
    output: Output,
    dev: Dev = None,
    sentences: Sentences = True,
    tune_for: TuneFor = Objective.BLEU,
    rounds: Annotated[int, typer.Option(min=0, help="Of tuning.")] = 5,
) -> None:
    """Phrase-based translation."""
    from singable_export.annotation.phrase_training import train_phrases

    train_phrases(*_sets(pairs, dev, output, sentences), output, tune_for, rounds, progress)
    _finished(output)


@train.command()
def seq2seq(
    pairs: Pairs,
    output: Output,
    dev: Dev = None,
    sentences: Sentences = False,
    size: Annotated[Literal["small", "paper"], typer.Option(help="small suits a CPU.")] = "small",
    epochs: Annotated[int | None, typer.Option(min=1, show_default="13")] = None,
    device: Device = "cpu",
) -> None:
    """An LSTM encoder and decoder, with attention."""
    sets = _sets(pairs, dev, output, sentences)
    from singable_export.annotation.seq2seq_training import train_seq2seq

    train_seq2seq(*sets, output, size, epochs, device, progress)
    _finished(output)


@train.command()
def instruction(
    pairs: Pairs,
    output: Output,
    dev: Dev = None,
    model: Model = DEFAULT_MODEL,
    epochs: Annotated[int, typer.Option(min=0, help="0 only shows it the nearest pairs.")] = 2,
    most_pairs: Annotated[
        int | None, typer.Option(min=1, help="Fit on only so many. All remain examples.")
    ] = None,
    rank: Annotated[int, typer.Option(min=1, help="Of LoRA.")] = 16,
    batch_size: Annotated[int, typer.Option(min=1)] = 32,
    learning_rate: Annotated[float, typer.Option(min=0)] = 5e-4,
    tune_for: TuneFor = Objective.IBLEU,
    least_tokens: Annotated[
        int | None, typer.Option(min=0, max=400, help="Of a reply.", show_default="chosen on dev")
    ] = None,
    context: Annotated[
        bool, typer.Option("--context/--bare", help="Bare lines are shorter, so train faster.")
    ] = True,
    device: Device = "cpu",
) -> None:
    """A pretrained instruction model, fine-tuned."""
    if not context and not epochs:
        raise typer.BadParameter("--bare shows it no examples, so it needs --epochs of 1 or more")
    sets = _sets(pairs, dev, output, sentences=False)
    from singable_export.annotation.fine_tuning import Tuning, train_instruction

    quieten_libraries()
    tuning = Tuning(
        model, epochs, most_pairs, rank, batch_size, learning_rate, tune_for, least_tokens, context,
        device,
    )  # fmt: skip
    train_instruction(*sets, output, tuning, progress)
    _finished(output)


@app.command()
def plot_attention(
    annotator: Annotated[Path, typer.Argument(help="A folder of `train-annotator seq2seq`.")],
    line: str,
    output: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")],
) -> None:
    """Draw where Seq2Seq looks for each word of its explanation of a line."""
    from singable.annotation.loading import load_seq2seq
    from singable_export.annotation import plot

    plot.plot_attention(load_seq2seq(annotator).attend(line), output)
    notice(f"Wrote {output}")


@app.command()
def generator(
    output: Output,
    model: Model = DEFAULT_MODEL,
    adapter: Annotated[Path | None, typer.Option(help="A trained adapter.safetensors.")] = None,
) -> None:
    """Export an instruction model to ONNX in a model repository, and check it against torch."""
    notice(f"Building the generator from {model}; this takes about a minute, once")
    folder = fetch(model)
    with progress.task("Exporting to ONNX"):
        from singable_export.annotation.graph import build_generator

        quieten_libraries()
        parity = build_generator(folder, adapter, output)
    notice(f"The generator agrees with torch (correlation {parity:.4f})")


def _sets(
    pairs: Path, dev: Path | None, output: Path, sentences: bool
) -> tuple[list[AnnotationPair], list[AnnotationPair]]:
    check_unused(output)
    given = read_annotated(pairs)
    rest, held = (given, read_annotated(dev)) if dev else held_out(given, DEV_SHARE)
    output.mkdir(parents=True, exist_ok=True)  # Fail now, and not after the training.
    return by_sentence(rest) if sentences else rest, held


def _finished(output: Path) -> None:
    notice(f"Wrote {output}: use it with SINGABLE_ANNOTATOR or `singable annotate --annotator`")
