"""Fine-tuning on transformers' Trainer, which also gives multi-GPU runs under torchrun."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from ligate.errors import LigateError
from ligate.longbel.checkpoint import has_bf16
from ligate.longbel.recipe import Recipe
from ligate.longbel.sequences import Tree, collate, summed_loss
from ligate.progress import progress

logger = logging.getLogger(__name__)

_WARM_UP = 0.03
_SAVE_SECONDS = 300
_GPU_TOKENS = 4096  # in one pass; a CPU gains nothing from more than one sequence


def fine_tune(
    model: Any, data: Sequence[Tree], recipe: Recipe, work: Path, score: Callable[[], float] | None
) -> tuple[Any, dict[str, float]]:
    """Train in `work`, going on from what is there, and give the best epoch's model and figures.

    `score` gives the dev recall of the model as it stands. Without it, the last epoch is best.
    """
    tuned = _trainable(model, recipe)
    length = sum(len(tree.tokens) for tree in data) / len(data)
    each_step = max(1, round(recipe.batch_tokens / length))
    at_once = 1 if model.device.type == "cpu" else max(1, min(each_step, int(_GPU_TOKENS / length)))
    best = _Weights(work / "best.safetensors", tuned)
    recompute = False
    while True:
        try:
            _train(
                tuned,
                data,
                _arguments(model, recipe, work, each_step, at_once, recompute),
                best,
                score,
            )
            break
        except torch.OutOfMemoryError:
            if recompute:
                cause = "the GPU ran out of memory, even with one sequence at a time"
                raise LigateError(
                    cause, "Use --lora 16, a smaller --window or a smaller model."
                ) from None
        recompute, at_once = at_once == 1, max(1, at_once // 2)
        logger.warning("The GPU ran out of memory. Trying again with smaller batches.")
        tuned.zero_grad()
        torch.cuda.empty_cache()
    best.restore()
    return (tuned.merge_and_unload() if recipe.lora else tuned).eval(), best.figures()


def _trainable(model: Any, recipe: Recipe) -> Any:
    if recipe.lora:
        from peft import LoraConfig, get_peft_model

        torch.manual_seed(recipe.seed)
        config = LoraConfig(r=recipe.lora, lora_alpha=2 * recipe.lora, target_modules="all-linear")
        model = get_peft_model(model, config)
    # Trained on a small corpus, the embeddings learn that every name not in it is unlikely.
    for table in (model.get_input_embeddings(), model.get_output_embeddings()):
        table.requires_grad_(recipe.train_embeddings)
    return model


def _arguments(
    model: Any, recipe: Recipe, work: Path, each_step: int, at_once: int, recompute: bool
) -> Any:
    arguments = TrainingArguments(
        output_dir=str(work),
        num_train_epochs=recipe.epochs,
        learning_rate=recipe.learning_rate,
        warmup_steps=_WARM_UP,
        per_device_train_batch_size=at_once,
        activation_checkpointing=recompute,
        bf16=has_bf16(model.device.type),
        use_cpu=model.device.type == "cpu",
        seed=recipe.seed,
        save_strategy="epoch",
        save_total_limit=2,
        logging_steps=1,
        report_to=[],
        disable_tqdm=True,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=False,
    )
    arguments.gradient_accumulation_steps = max(
        1, round(each_step / at_once / arguments.world_size)
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # DataParallel would split the list of targets
    return arguments


def _train(
    model: Any,
    data: Sequence[Tree],
    arguments: Any,
    best: "_Weights",
    score: Callable[[], float] | None,
) -> None:
    usual_targets = sum(len(tree.targets) for tree in data) / len(data)

    class TreeTrainer(Trainer):  # type: ignore[misc]
        loss_is_scaled_for_ga = False

        def compute_loss(self, model: Any, inputs: Any, *unused: Any, **also_unused: Any) -> Any:
            # A fixed divisor gives every target token the same weight, whatever its document.
            return summed_loss(model, inputs) / (usual_targets * len(inputs["input_ids"]))

    steps = -(-len(data) // (arguments.train_batch_size * arguments.world_size))
    steps = -(-steps // arguments.gradient_accumulation_steps) * arguments.num_train_epochs
    with progress("Training", steps) as advance:
        watcher = _Watcher(advance, best, score)
        trainer = TreeTrainer(model, arguments, collate, data, callbacks=[watcher])
        trainer.remove_callback(PrinterCallback)
        trainer.train(resume_from_checkpoint=last_checkpoint(Path(arguments.output_dir)))
    trainer.accelerator.wait_for_everyone()
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)


def last_checkpoint(work: Path) -> str | None:
    """The trainer writes its state last, so a checkpoint without one was cut short."""
    for folder in sorted(work.glob("checkpoint-*"), key=lambda f: -int(f.name.partition("-")[2])):
        with suppress(OSError, ValueError):
            step = json.loads((folder / "trainer_state.json").read_bytes())["global_step"]
            logger.info("Resuming from step %d.", step)
            return str(folder)
    return None


class _Weights:
    """A model's trainable weights in one file, which is replaced in one step."""

    def __init__(self, file: Path, model: Any) -> None:
        self._file, self._model = file, model

    def figures(self) -> dict[str, float]:
        if not self._file.exists():
            return {}
        with safe_open(self._file, "pt") as stored:
            return dict(json.loads(stored.metadata()["figures"]))

    def save(self, figures: dict[str, float]) -> None:
        weights = {n: p.detach() for n, p in self._model.named_parameters() if p.requires_grad}
        save_file(weights, self._file.with_suffix(".new"), {"figures": json.dumps(figures)})
        self._file.with_suffix(".new").replace(self._file)

    def restore(self) -> None:
        self._model.load_state_dict(load_file(self._file), strict=False)


class _Watcher(TrainerCallback):  # type: ignore[misc]
    """Shows progress, saves every few minutes, and keeps the epoch with the best dev recall."""

    def __init__(
        self, advance: Callable[[int], None], best: _Weights, score: Callable[[], float] | None
    ) -> None:
        self._advance, self._best, self._score = advance, best, score
        self._saved_at = time.monotonic()
        self._losses: list[float] = []

    def on_train_begin(self, args: Any, state: Any, control: Any, **unused: Any) -> None:
        self._advance(state.global_step)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **unused: Any) -> None:
        self._losses += [logs["loss"]] if "loss" in logs else []

    def on_step_end(self, args: Any, state: Any, control: Any, model: Any, **unused: Any) -> None:
        self._advance(1)
        steps_an_epoch = state.max_steps // state.num_train_epochs
        # Before the trainer saves this step, so that a resumed run never misses an epoch's score.
        if state.global_step % steps_an_epoch == 0 and state.is_world_process_zero:
            self._end_epoch(state.global_step // steps_an_epoch, model)
        if args.world_size > 1:  # the processes' clocks could disagree
            control.should_save |= state.global_step % 200 == 0
        elif time.monotonic() - self._saved_at > _SAVE_SECONDS:
            control.should_save, self._saved_at = True, time.monotonic()
            logger.info("Step %d of %d: loss %s", state.global_step, state.max_steps, self._loss())

    def _end_epoch(self, epoch: int, model: Any) -> None:
        figures: dict[str, float] = {"epoch": epoch}
        if self._score:
            model.eval()
            figures["dev_recall"] = self._score()
        recall = f", dev Recall@1 {figures['dev_recall']:.1%}" if self._score else ""
        logger.info("Epoch %d: loss %s%s", epoch, self._loss(), recall)
        if figures.get("dev_recall", 0) >= self._best.figures().get("dev_recall", 0):
            self._best.save(figures)

    def _loss(self) -> str:
        recent = self._losses[-20:]
        return f"{sum(recent) / len(recent):.3f}" if recent else "not known yet"
