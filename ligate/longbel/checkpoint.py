"""Loading a causal language model: safetensors only, and no code from its folder."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from ligate.errors import InputError, LigateError
from ligate.longbel.tokens import MARKERS, PLUS, Tokens

#: What a published LongBEL checkpoint has in place of a manifest.
PUBLISHED_NAMES = "text_to_code.json"

_REMEDY = "Give a causal language model with its own tokenizer and safetensors weights."


def load(folder: Path, device: str, dtype: torch.dtype | None = None) -> tuple[Any, Any]:
    """Give the model, in bf16 on a GPU and float32 otherwise, and its tokenizer."""
    dtype = dtype or (torch.bfloat16 if has_bf16(device) else torch.float32)
    try:
        config = _config(folder)
        tokenizer = AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)
        model, report = AutoModelForCausalLM.from_pretrained(
            folder,
            config=config,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        model = model.to(device).eval()
    except torch.OutOfMemoryError:
        cause = "the GPU has too little memory for this model"
        raise LigateError(cause, "Use a smaller one, or --device cpu.", str(folder)) from None
    except Exception as error:  # each file format of a model fails in its own way
        reason = str(error).partition("\n")[0]
        raise InputError(f"cannot load the model ({reason})", _REMEDY, str(folder)) from error
    if report["missing_keys"]:
        raise InputError("some of the model's weights are missing", _REMEDY, str(folder))
    if len(tokenizer) > _rows(model) or tokenizer.eos_token_id is None:
        cause = (
            f"the tokenizer ({len(tokenizer):,} tokens) does not fit the model ({_rows(model):,})"
        )
        raise InputError(cause, _REMEDY, str(folder))
    return model, tokenizer


def has_bf16(device: str) -> bool:
    return device.startswith("cuda") and torch.cuda.is_bf16_supported()


def window_of(model: Any, most: int) -> int:
    """The longest prompt and answer. Within a sliding window, attention is still plain."""
    config = model.config.get_text_config()
    limits = (getattr(config, name, None) for name in ("max_position_embeddings", "sliding_window"))
    return min(most, *filter(None, (most, *limits)))


def tokens_of(tokenizer: Any, folder: Path) -> Tokens:
    if PLUS not in tokenizer.get_vocab():
        cause = f"the tokenizer lacks the token {PLUS}, so it is not the generator's own"
        raise InputError(cause, "Restore the tokenizer that was saved with the model.", str(folder))
    return Tokens(tokenizer)


def add_markers(model: Any, tokenizer: Any) -> Tokens:
    """Give a base model the markers. A new token starts as the mean of the pieces it replaces."""
    pieces = {m: tokenizer.encode(m, add_special_tokens=False) for m in MARKERS}
    known = tokenizer.get_vocab()
    tokenizer.add_tokens([*MARKERS], special_tokens=True)
    if len(tokenizer) > _rows(model):
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    with torch.no_grad():
        for marker in (marker for marker in MARKERS if marker not in known):
            for table in (
                model.get_input_embeddings().weight,
                model.get_output_embeddings().weight,
            ):
                table[tokenizer.convert_tokens_to_ids(marker)] = table[pieces[marker]].mean(0)
    return Tokens(tokenizer)


def _config(folder: Path) -> Any:
    stated = json.loads((folder / "config.json").read_bytes())
    if stated.get("model_type") != "llama_longbel":
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    # The published class only adds a decoding loop to Llama.
    own = ("model_type", "auto_map", "architectures")
    return LlamaConfig(**{name: value for name, value in stated.items() if name not in own})


def _rows(model: Any) -> int:
    return int(model.get_input_embeddings().num_embeddings)
