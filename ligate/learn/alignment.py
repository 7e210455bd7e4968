"""Self-alignment on sentence-transformers' trainer (Liu et al. 2021, with their constants)."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from torch import Tensor
from torch.utils.data import BatchSampler, SequentialSampler
from transformers import PrinterCallback, TrainerCallback

from ligate.learn.recipe import EncoderRecipe
from ligate.longbel.checkpoint import has_bf16
from ligate.longbel.training import last_checkpoint
from ligate.progress import progress

_MARGIN, _ALPHA, _BETA, _OFFSET = 0.2, 1.0, 60.0, 0.5
_TOKENS = 25
_SAVE_STEPS = 100


class MultiSimilarityLoss(torch.nn.Module):
    """Pulls a concept's names together, over the pairs of a batch that are still hard."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, columns: Sequence[dict[str, Tensor]], labels: Tensor) -> Tensor:
        vectors = torch.cat([self.model(column)["sentence_embedding"] for column in columns])
        vectors, labels = torch.nn.functional.normalize(vectors.float()), labels.repeat(2)
        cosines, same = vectors @ vectors.T, labels == labels[:, None]
        positive = same & ~torch.eye(len(labels), dtype=torch.bool, device=same.device)
        # A triplet is hard where the negative is within the margin of the positive, or nearer.
        distances = (2 - 2 * cosines.detach()).clamp(min=0).sqrt()
        farthest = distances.masked_fill(~positive, -torch.inf).amax(1, keepdim=True)
        nearest = distances.masked_fill(same, torch.inf).amin(1, keepdim=True)
        pulled = _soft_sum(
            -_ALPHA * (cosines - _OFFSET), positive & (distances + _MARGIN > nearest)
        )
        pushed = _soft_sum(_BETA * (cosines - _OFFSET), ~same & (distances - _MARGIN < farthest))
        return (pulled / _ALPHA + pushed / _BETA).mean()


def _soft_sum(values: Tensor, kept: Tensor) -> Tensor:
    """log(1 + the sum of exp) over each row's kept values."""
    return torch.nn.functional.pad(values.masked_fill(~kept, -torch.inf), (0, 1)).logsumexp(1)


class _Progress(TrainerCallback):  # type: ignore[misc]
    def __init__(self, advance: Callable[[int], None]) -> None:
        self._advance = advance

    def on_train_begin(self, args: Any, state: Any, control: Any, **unused: Any) -> None:
        self._advance(state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **unused: Any) -> None:
        self._advance(1)


def _in_order(dataset: Any, batch_size: int, **unused: Any) -> BatchSampler:
    """Shuffling would part each pair from its hard negatives."""
    return BatchSampler(SequentialSampler(dataset), batch_size, drop_last=False)


def align(
    model: Any, pairs: Sequence[tuple[str, str, str]], recipe: EncoderRecipe, work: Path
) -> None:
    """Train in `work`, going on from what is there."""
    ones, others, ids = zip(*pairs, strict=True)
    labels = {concept_id: n for n, concept_id in enumerate(ids)}
    data = Dataset.from_dict({"one": ones, "other": others, "label": [labels[i] for i in ids]})
    model.max_seq_length = min(model.max_seq_length, _TOKENS)
    # No model card is written, so the trainer need neither sample texts nor ask the hub for one.
    model.model_card_data.generate_widget_examples = False
    model.model_card_data.widget = [{"text": ones[0]}]
    model.model_card_data.local_files_only = True
    arguments = SentenceTransformerTrainingArguments(
        output_dir=str(work),
        num_train_epochs=recipe.epochs,
        per_device_train_batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate,
        weight_decay=0.01,
        warmup_steps=0.05,
        batch_sampler=_in_order,
        bf16=has_bf16(model.device.type),
        use_cpu=model.device.type == "cpu",
        seed=recipe.seed,
        save_steps=_SAVE_STEPS,
        save_total_limit=2,
        report_to=[],
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    with progress("Training", recipe.epochs * -(-len(pairs) // recipe.batch_size)) as advance:
        trainer = SentenceTransformerTrainer(
            model, arguments, data, loss=MultiSimilarityLoss(model), callbacks=[_Progress(advance)]
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train(resume_from_checkpoint=last_checkpoint(work))
