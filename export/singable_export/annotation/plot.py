"""Draw the paper's Figure 2: where Seq2Seq looked for each word that it wrote."""

from pathlib import Path

from singable.annotation.seq2seq import Attention
from singable.errors import InvalidInputError, ModelUnavailableError
from singable.files import atomic_write

INCHES_PER_WORD = 0.3


def plot_attention(attention: Attention, output: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ModelUnavailableError(
            "plotting needs matplotlib: install Singable with its `annotation` extra"
        ) from error
    rows, columns = attention.weights.shape
    figure = Figure((2 + INCHES_PER_WORD * columns, 2 + INCHES_PER_WORD * rows))
    if output.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InvalidInputError(f"{output}: end the name with .png, .svg or .pdf")
    axes = figure.subplots()
    picture = axes.imshow(attention.weights, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(columns), attention.lyric, rotation=90, parse_math=False)
    axes.set_yticks(range(rows), attention.annotation, parse_math=False)
    axes.xaxis.tick_top()
    figure.colorbar(picture, label="attention", shrink=0.7)
    with atomic_write(output) as file:
        figure.savefig(file, format=output.suffix[1:].lower(), bbox_inches="tight", dpi=150)
