"""Train the line encoder on aligned lines, with a symmetric in-batch contrastive loss."""

import hashlib
import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from singable.errors import InvalidInputError
from singable.files import atomic_write
from singable.lyrics import Line
from singable.models.profiles import ENCODER_PART, Profile
from singable.models.tokens import LineTokenizer
from singable.progress import Progress
from singable.sources.pairs import LinePair
from singable_export.hub import fetch
from singable_export.line_encoder import LineEncoder
from singable_export.parameters import check_device

log = logging.getLogger(__name__)

Group = list[Line]  # A line, then its translations.

TOKENS_PER_CHUNK = 768  # A batch runs as length-sorted chunks, which halves its padding.
STEPS_PER_CHECKPOINT = 10
WARM_UP = 0.06
LARGEST_LANGUAGE_SHARE = 0.14  # Of an epoch's pairs, so that easy languages leave time for others.
UNPUNCTUATED_SHARE = 0.15  # Heard and hastily typed lines have no capitals or punctuation.
TEMPERATURE = 0.07
SYLLABLE_SHARE = 0.1  # Less than when served, or equal counts would do the meaning's work.


@dataclass(frozen=True, slots=True)
class TrainingOptions:
    """The hyperparameters of `train_encoder`. `rank` is LoRA's, and 0 freezes the backbone."""

    rank: int
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int


def contrastive_loss(vectors: Tensor, groups: Tensor) -> Tensor:
    """The in-batch loss: each line must pick each of its translations over other groups' lines.

    Lines of its own language are among the negatives, so sharing a language earns nothing.
    """
    logits = vectors @ vectors.T / TEMPERATURE
    together = groups[:, None] == groups[None, :]
    negatives = logits.masked_fill(together, -1e4).logsumexp(dim=1, keepdim=True)
    positive = together & ~torch.eye(len(groups), dtype=torch.bool, device=groups.device)
    losses = torch.logaddexp(logits, negatives) - logits
    return ((losses * positive).sum(dim=1) / positive.sum(dim=1)).mean()


def plan_batches(pairs: Sequence[LinePair], options: TrainingOptions) -> list[list[Group]]:
    """Every batch of the run, fixed by the seed, so that a resumed run sees the same ones."""
    chance = random.Random(options.seed)
    counts = Counter(pair.a.language for pair in pairs)
    most = len(pairs) * max(LARGEST_LANGUAGE_SHARE, 1 / len(counts))
    batches = []
    for _ in range(options.epochs):
        translations: dict[Line, Group] = defaultdict(list)
        for pair in dict.fromkeys(pairs):
            if chance.random() < most / counts[pair.a.language]:
                translations[pair.b].append(pair.a)
        groups = [[line, *others] for line, others in translations.items()]
        chance.shuffle(groups)
        size = options.batch_size
        batches += [groups[start : start + size] for start in range(0, len(groups), size)]
    return batches


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, step: int, steps: int) -> None:
    """Take one clipped step, at a rate that warms up to the optimiser's and then falls to zero."""
    [group] = optimiser.param_groups
    rising, falling = (step + 1) / (WARM_UP * steps), 1 - step / steps
    group["lr"] = optimiser.defaults["lr"] * min(rising, falling)
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
    optimiser.step()


def train_encoder(
    pairs: Sequence[LinePair],
    profile: Profile,
    output: Path,
    options: TrainingOptions,
    device: str,
    progress: Progress,
) -> Path:
    """Write the trained parts into `output`. An interrupted run resumes from its checkpoint."""
    check_device(device)
    torch.manual_seed(options.seed)
    backbone = fetch(profile.backbone)
    tokenizer = LineTokenizer(backbone / "tokenizer.json", profile.prefix)
    encoder = LineEncoder(backbone, options.rank).to(device)
    encoder.syllable_share = SYLLABLE_SHARE
    parameters = encoder.trained_parameters()
    optimiser = torch.optim.AdamW(parameters.values(), lr=options.learning_rate)
    batches = plan_batches(pairs, options)

    output.mkdir(parents=True, exist_ok=True)
    checkpoint = output / "checkpoint.pt"
    run = hashlib.sha256(repr((profile.backbone, options, batches)).encode()).hexdigest()
    done = _resume(checkpoint, run, encoder, optimiser) if checkpoint.exists() else 0

    with progress.task("Training", len(batches)) as report:
        for step in range(done, len(batches)):
            vectors, groups = _encode(
                encoder, tokenizer, batches[step], random.Random(step), device
            )
            loss = contrastive_loss(vectors, groups)
            descend(optimiser, loss, step, len(batches))
            if (step + 1) % STEPS_PER_CHECKPOINT == 0:
                state = {"parameters": parameters, "optimiser": optimiser.state_dict()}
                with atomic_write(checkpoint) as file:
                    torch.save(state | {"run": run, "done": step + 1}, file)
                log.info("Step %d of %d: loss %.3f", step + 1, len(batches), loss.item())
            report(step + 1)

    encoder.save(output / ENCODER_PART, profile.backbone)
    checkpoint.unlink(missing_ok=True)
    return output / ENCODER_PART


def _resume(
    checkpoint: Path, run: str, encoder: LineEncoder, optimiser: torch.optim.Optimizer
) -> int:
    state = torch.load(checkpoint, map_location="cpu")
    if state["run"] != run:
        raise InvalidInputError(
            f"{checkpoint} belongs to a run with other pairs or options: "
            "repeat those, or choose another --output"
        )
    encoder.load_state_dict(state["parameters"], strict=False)
    optimiser.load_state_dict(state["optimiser"])
    log.info("Resuming after step %d", state["done"])
    return int(state["done"])


def _encode(
    encoder: LineEncoder,
    tokenizer: LineTokenizer,
    batch: list[Group],
    chance: random.Random,
    device: str,
) -> tuple[Tensor, Tensor]:
    lines = [line for group in batch for line in group]
    groups = torch.tensor([number for number, group in enumerate(batch) for _ in group])
    syllables = torch.tensor([line.syllables for line in lines])
    texts = [
        re.sub(r"[,.;:!?¡¿，。；：！？、]", " ", line.text.lower())
        if chance.random() < UNPUNCTUATED_SHARE
        else line.text
        for line in lines
    ]
    chunks, order = [], []
    for positions, ids, mask in tokenizer.batches(texts, TOKENS_PER_CHUNK):
        inputs = torch.from_numpy(ids), torch.from_numpy(mask), syllables[positions]
        chunks.append(encoder(*(tensor.to(device) for tensor in inputs)))
        order += positions
    return torch.cat(chunks), groups[order].to(device)
