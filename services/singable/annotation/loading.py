"""Open the annotator that a setting names."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from singable.annotation.grounded import GroundedAnnotator
from singable.annotation.instruction import InstructionAnnotator, Setup
from singable.annotation.model import Annotator
from singable.annotation.phrases import PhraseAnnotator
from singable.annotation.retrieval import RetrievalAnnotator
from singable.annotation.saved import MANIFEST, read_manifest
from singable.annotation.seq2seq import Seq2SeqAnnotator
from singable.errors import InvalidInputError, ModelUnavailableError
from singable.models import Generator

# The kinds that need no instruction model: ours, and the paper's three.
LOADERS: dict[str, Callable[[Path], Annotator]] = {
    GroundedAnnotator.name: GroundedAnnotator.load,
    RetrievalAnnotator.name: RetrievalAnnotator.load,
    PhraseAnnotator.name: PhraseAnnotator.load,
    Seq2SeqAnnotator.name: Seq2SeqAnnotator.load,
}


def load_annotator(name: str | None, generator: Callable[[Setup], Generator]) -> Annotator:
    """The annotator that `name` stands for: a trained one's folder, or an instruction model."""
    if not name:
        return GroundedAnnotator()
    if setup := instruction_setup(name):
        return InstructionAnnotator(setup, lambda: generator(setup))
    folder = Path(name)
    with _loading(folder):
        return LOADERS[read_manifest(folder)["kind"]](folder)


def load_seq2seq(folder: Path) -> Seq2SeqAnnotator:
    """The Seq2Seq annotator in `folder`. Any other kind is refused."""
    with _loading(folder):
        kind = (folder / MANIFEST).is_file() and read_manifest(folder)["kind"]
        if kind == Seq2SeqAnnotator.name:
            return Seq2SeqAnnotator.load(folder)
    raise InvalidInputError(f"{folder} holds no Seq2Seq annotator")


def instruction_setup(name: str | None) -> Setup | None:
    """The setup of the instruction annotator named, or None if it is of another kind."""
    if not name:
        return None
    if not (Path(name) / MANIFEST).is_file():
        return Setup(name)
    with _loading(Path(name)):
        return None if read_manifest(Path(name))["kind"] in LOADERS else Setup.load(Path(name))


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged file raises whatever its format's library likes.
        raise ModelUnavailableError(
            f"cannot load the annotator in {folder} ({type(error).__name__}: {error}): "
            "train it again"
        ) from error
