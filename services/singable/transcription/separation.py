"""The singing voice of a recording, taken out of the mix by Demucs.

Demucs's own `apply_model` holds a whole recording and its four stems, and shifts it at random. Here
the same overlapping chunks are streamed through the network, and only the voice is kept.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from singable.audio import SAMPLE_RATE, Recording, Samples
from singable.errors import ModelUnavailableError
from singable.stages import checkpoint

_OVERLAP = 0.25  # Demucs's own default.
# Batching gains nothing on a CPU, and each chunk takes hundreds of megabytes.
_CHUNKS_PER_BATCH = {"cpu": 1, "cuda": 16}
# Below one step of 16-bit audio. Normalising such a chunk would only amplify its noise.
_SILENT_LEVEL = 1e-5


class Separator:
    """The Demucs model in a folder, which is laid out as on the hub."""

    def __init__(self, folder: Path, *, device: str = "cpu", threads: int | None = None) -> None:
        bag = _load(folder)
        if "vocals" not in bag.sources or bag.audio_channels != 2:
            raise ModelUnavailableError(f"the model {folder} does not separate vocals from stereo")
        import torch

        self._device = torch.device(device)
        if self._device.type == "cuda" and not torch.cuda.is_available():
            raise ModelUnavailableError(f"cannot separate vocals on {device}: torch finds no GPU")
        if threads:
            torch.set_num_threads(threads)
        self._bag = bag.to(self._device).eval()
        self._rate: int = bag.samplerate
        self._chunk_size = int(min(network.segment for network in bag.models) * self._rate)
        self._stride = int((1 - _OVERLAP) * self._chunk_size)

    def vocals(
        self, recording: Recording, progress: Callable[[float], None] | None = None
    ) -> Samples:
        """The voice as 16 kHz mono, sample for sample beside `recording.samples`."""
        length = len(recording.samples)
        chunks = _chunks(recording.stereo_blocks(self._rate), self._chunk_size, self._stride)
        voice = _cross_faded(self._voices(chunks), self._stride)
        stem, done = np.zeros(length, dtype=np.float32), 0
        for piece in _resampled(voice, self._rate):
            kept = piece[: length - done]
            stem[done : done + len(kept)] = kept.clip(-1, 1)
            done += len(kept)
            if progress and done < length:
                progress(done / length)
        if progress:
            progress(1.0)
        return stem

    def _voices(self, chunks: Iterator[Samples]) -> Iterator[Samples]:
        while batch := list(islice(chunks, _CHUNKS_PER_BATCH[self._device.type])):
            checkpoint()
            yield from self._separate(np.stack(batch))

    def _separate(self, chunks: Samples) -> Samples:
        """The mono voice of each stereo chunk. The network expects a mix of unit variance."""
        import torch
        from demucs.apply import apply_model

        mono = chunks.mean(axis=1)
        level = mono.std(axis=1, keepdims=True)
        audible = level[:, 0] > _SILENT_LEVEL
        voices: Samples = np.zeros_like(mono)
        if not audible.any():
            return voices
        mix = (chunks - mono.mean(axis=1)[:, None, None])[audible] / level[audible, None]
        on_gpu = self._device.type == "cuda"
        with (
            torch.inference_mode(),
            torch.autocast("cuda", torch.float16, enabled=on_gpu),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            batch = torch.from_numpy(mix).to(self._device)
            stems = apply_model(self._bag, batch, shifts=0, split=False)
            voice = stems[:, self._bag.sources.index("vocals")].float().mean(dim=1)
        voices[audible] = voice.nan_to_num(0, 0, 0).cpu().numpy() * level[audible]
        return voices


def _load(folder: Path) -> Any:
    """The bag of networks that the folder's one YAML file lists. No pickle is ever loaded."""
    try:
        import yaml
        from demucs.apply import BagOfModels
        from demucs.hf import load_safetensors_model
    except ImportError as error:
        raise ModelUnavailableError(
            f"vocal separation needs Demucs: pip install 'singable[separation]' ({error})"
        ) from error
    try:
        listings = list(folder.glob("*.yaml"))
        if len(listings) != 1:
            raise ValueError("it must hold one .yaml file and the .safetensors files that it lists")
        listing = yaml.safe_load(listings[0].read_bytes())
        files = [folder / f"{name}.safetensors" for name in listing["models"]]
        networks = list(map(load_safetensors_model, files))
        return BagOfModels(networks, listing.get("weights"), listing.get("segment"))
    except Exception as error:  # YAML, safetensors and torch each raise their own.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelUnavailableError(
            f"the separation model in {folder} cannot be loaded ({cause})"
        ) from error


def _chunks(blocks: Iterable[Samples], size: int, stride: int) -> Iterator[Samples]:
    """Chunks of `size` samples, `stride` apart, the last one padded with silence."""
    held: Samples = np.zeros((2, 0), dtype=np.float32)
    for block in blocks:
        held = np.concatenate([held, block], axis=1)
        while held.shape[1] > size:
            yield held[:, :size]
            held = held[:, stride:]
    yield np.pad(held, ((0, 0), (0, size - held.shape[1])))


def _cross_faded(chunks: Iterable[Samples], stride: int) -> Iterator[Samples]:
    """Overlapping chunks as consecutive pieces, each fading into the next."""
    tail: Samples = np.zeros(0, dtype=np.float32)
    for chunk in chunks:
        fade = np.arange(1, len(tail) + 1, dtype=np.float32) / (len(tail) + 1)
        chunk[: len(tail)] = fade * chunk[: len(tail)] + (1 - fade) * tail
        yield chunk[:stride]
        tail = chunk[stride:]
    yield tail


def _resampled(pieces: Iterable[Samples], rate: int) -> Iterator[Samples]:
    import av

    resampler = av.AudioResampler(format="flt", layout="mono", rate=SAMPLE_RATE)
    for piece in pieces:
        frame = av.AudioFrame.from_ndarray(piece[np.newaxis], format="flt", layout="mono")
        frame.sample_rate = rate
        yield from (np.asarray(out.to_ndarray()[0]) for out in resampler.resample(frame))
    yield from (np.asarray(out.to_ndarray()[0]) for out in resampler.resample(None))
