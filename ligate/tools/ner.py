"""Finding mentions with a Hugging Face token classifier."""

import threading
from collections.abc import Sequence

from ligate import limits
from ligate.errors import InputError
from ligate.hub import model_folder, pick_device
from ligate.records import Mention

_REMEDY = "Give --ner a token classifier's name or folder, with safetensors weights."
_LONGEST_WINDOW = 2048


class Tagger:
    """A text longer than the model's window is read in windows that overlap by a quarter."""

    def __init__(self, name: str, device: str | None) -> None:
        from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

        folder, chosen = model_folder(name, _REMEDY), pick_device(device)
        try:
            tokenizer = AutoTokenizer.from_pretrained(folder)
            model, loading = AutoModelForTokenClassification.from_pretrained(
                folder, use_safetensors=True, output_loading_info=True
            )
        except Exception as error:  # each file of a model fails in its own way
            raise InputError(f"the model {name} cannot be loaded ({error})", _REMEDY) from error
        if loading["missing_keys"]:
            raise InputError(f"the model {name} is not a token classifier", _REMEDY)
        # Many tokenizers state no window. RoBERTa's models have two positions that they never use.
        positions = getattr(model.config, "max_position_embeddings", _LONGEST_WINDOW) - 2
        tokenizer.model_max_length = min(tokenizer.model_max_length, positions, _LONGEST_WINDOW)
        self._tag = pipeline(
            "token-classification",
            model,
            tokenizer=tokenizer,
            device=chosen,
            aggregation_strategy="first",
            stride=tokenizer.model_max_length // 4,
        )
        self._lock = threading.Lock()

    def find(self, text: str) -> Sequence[Mention]:
        with self._lock:
            entities = self._tag(text) if text.strip() else []
        mentions = []
        for entity in entities:
            found = text[entity["start"] : entity["end"]]
            start, name = entity["start"] + len(found) - len(found.lstrip()), found.strip()
            if 0 < len(name) <= limits.MENTION:
                mentions.append(Mention(start, start + len(name), name, entity["entity_group"]))
        return mentions
