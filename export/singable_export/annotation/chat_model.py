"""An instruction model in torch: its adapter, its chat template, and generation in batches."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from singable.errors import ModelUnavailableError
from singable.files import atomic_write
from singable.models.generation import TOKENIZER, Chat, ChatTokenizer, Decoding, Turns
from singable_export.line_encoder import merge_lora
from singable_export.parameters import check_device

ARCHITECTURES = ("llama", "qwen2")
ADAPTED_LAYERS = r".*\.layers\.\d+\..*_proj"
SYSTEM_PROMPT = "You explain song lyrics, slang and imagery in plain English."
REPLIES_PER_BATCH = {"cpu": 8, "cuda": 512}


class ChatModel:
    """An instruction model in torch, which can be fine-tuned and used as a `Generator`."""

    def __init__(self, folder: Path, device: str = "cpu", training: bool = False) -> None:
        check_device(device)
        config = AutoConfig.from_pretrained(folder)
        if config.model_type not in ARCHITECTURES:
            raise ModelUnavailableError(
                f"an instruction model of the type {config.model_type} cannot be served: "
                f"choose one of the type {' or '.join(ARCHITECTURES)}"
            )
        self.tokenizer = ChatTokenizer(folder / TOKENIZER, _chat(folder))
        self.device = torch.device(device)
        torch.backends.cuda.enable_cudnn_sdp(False)  # It would compile a kernel for each length.
        # A CPU with instructions for it trains faster in bfloat16. Any other would emulate it.
        self.halved = device == "cuda" or (training and torch.cpu._is_avx512_bf16_supported())
        kind = torch.bfloat16 if self.halved else torch.float32
        model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=kind)
        self.model = model.to(device).requires_grad_(False).eval()
        self.model.generation_config = GenerationConfig()  # The graph is decoded without them.

    def add_adapter(self, rank: int) -> dict[str, nn.Parameter]:
        """Add LoRA to every projection, and return its parameters, which stay in fp32."""
        adapter = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=ADAPTED_LAYERS)
        inject_adapter_in_model(adapter, self.model)
        for layer in self.model.modules():
            if isinstance(layer, LoraLayer):
                layer.cast_input_dtype_enabled = False  # Autocast would only cast it back.
        named = {name: one for name, one in self.model.named_parameters() if one.requires_grad}
        for parameter in named.values():
            parameter.data = parameter.data.float()
        return named

    def load_adapter(self, path: Path) -> None:
        tensors = load_file(path)
        parameters = self.add_adapter(min(next(iter(tensors.values())).shape))
        if _shapes(parameters) != _shapes(tensors):
            raise ModelUnavailableError(f"{path} was trained for another model")
        self.model.load_state_dict(tensors, strict=False)
        merge_lora(self.model)

    def generate(self, conversations: Sequence[Turns], decoding: Decoding) -> Iterator[str]:
        size = REPLIES_PER_BATCH[self.device.type]
        for start in range(0, len(conversations), size):
            prompts = [self.tokenizer.prompt(one) for one in conversations[start : start + size]]
            for reply in self._replies(prompts, decoding):
                yield self.tokenizer.reply(reply, decoding)

    def close(self) -> None:
        """Nothing to release: the model is freed with this object."""

    def _replies(self, prompts: list[list[int]], decoding: Decoding) -> Iterator[list[int]]:
        ends, width = self.tokenizer.chat.ends, max(map(len, prompts))
        ids = torch.tensor([ends[:1] * (width - len(one)) + one for one in prompts])
        mask = torch.tensor([[0] * (width - len(one)) + [1] * len(one) for one in prompts])

        def ban(so_far: Tensor, logits: Tensor) -> Tensor:
            replies = enumerate(so_far[:, width:].tolist())
            banned = [(row, token) for row, one in replies for token in decoding.banned(one, ends)]
            logits[[row for row, _ in banned], [token for _, token in banned]] = -torch.inf
            return logits

        written = self.model.generate(
            input_ids=ids.to(self.device),
            attention_mask=mask.to(self.device),
            max_new_tokens=decoding.most_tokens,
            do_sample=False,
            eos_token_id=ends,
            pad_token_id=ends[0],
            logits_processor=[ban],
        )
        for row in written[:, width:].tolist():
            yield row[: next((at for at, token in enumerate(row) if token in ends), None)]


def save_adapter(parameters: dict[str, nn.Parameter], path: Path) -> None:
    with atomic_write(path) as file:
        file.write(save({name: value.detach().cpu().half() for name, value in parameters.items()}))


def _shapes(tensors: dict[str, Any]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in tensors.items()}


def _chat(folder: Path) -> Chat:
    """The chat template as tokens, found by rendering it around placeholder turns."""
    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    if not tokenizer.chat_template:
        raise ModelUnavailableError(f"{folder} is no instruction model: it has no chat template")
    mark, roles = "\ue000", ("user", "assistant", "user")
    messages = [{"role": "system", "content": SYSTEM_PROMPT}]
    messages += [{"role": role, "content": mark} for role in roles]
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    opening, _, to_user, to_model = (
        tokenizer.encode(piece, add_special_tokens=False) for piece in text.split(mark)
    )
    return Chat(
        opening, to_model, to_user, list(dict.fromkeys([to_user[0], tokenizer.eos_token_id]))
    )
