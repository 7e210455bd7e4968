"""`ligate train generator` and `ligate train encoder`."""

from functools import partial
from typing import Any

import click

import ligate
from ligate.cli.options import corpus_flags, encoder_flag, flag, given, table_flags
from ligate.learn.recipe import EncoderRecipe
from ligate.longbel.recipe import CHOICES, Recipe
from ligate.text import printable

_flag = partial(flag, Recipe, CHOICES)
_alignment_flag = partial(flag, EncoderRecipe, {})


@click.group()
def train() -> None:
    """Fine-tune a generator or an encoder."""


@train.command()
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="FOLDER", help="The checkpoint to write.")
@click.option(
    "--dev", multiple=True, metavar="CORPUS", help="Chooses the best epoch; else a tenth."
)
@table_flags
@corpus_flags
@encoder_flag
@_flag("--model", "NAME", "A causal language model's name or folder.")
@_flag("--preset", None, "The paper's layout, memory and settings.")
@_flag("--layout", None, "How prompts are laid out.")
@_flag("--views", "VIEW,...", "local, global, memory, global+memory, or all.")
@_flag("--memory", None, "Whose answers fill the memory: the cheap tools', 5 folds', or gold.")
@_flag("--epochs", "N", "Passes over the corpus.", type=int)
@_flag("--learning-rate", "RATE", "The peak of a linear schedule.", type=float)
@_flag("--batch-tokens", "N", "Tokens in each step.", type=int)
@_flag("--lora", "RANK", "Train adapters of this rank, and merge them in.", type=int)
@_flag("--train-embeddings", None, "Train the token embeddings too.", is_flag=True)
@_flag("--window", "N", "The most tokens in a prompt and its answer.", type=int)
@_flag("--seed", "N", "Seeds the order of the documents.", type=int)
def generator(
    corpora: tuple[str, ...],
    out: str,
    dev: tuple[str, ...],
    kb: str,
    reading: dict[str, Any],
    **flags: Any,
) -> None:
    """Fine-tune a LongBEL generator. Repeat the command to resume a run that was cut short."""
    from ligate.formats import input_files

    if not kb:
        raise click.UsageError("Missing option '--kb'.")
    documents = ligate.read_documents(*input_files(corpora), **reading)
    held_out = ligate.read_documents(*input_files(dev), **reading) if dev else None
    best = ligate.train_generator(documents, kb, out, dev=held_out, **given(flags))
    recall = f", with a dev Recall@1 of {best['dev_recall']:.1%}" if "dev_recall" in best else ""
    click.echo(printable(f"Saved epoch {best['epoch']} in {out}{recall}."), err=True)


@train.command()
@click.argument("corpora", metavar="[CORPUS]...", nargs=-1)
@click.option("--out", required=True, metavar="FOLDER", help="The model to write.")
@table_flags
@corpus_flags
@_alignment_flag("--model", "NAME", "The encoder to start from, as for `index --encoder`.")
@_alignment_flag("--pairs", "N", "The most pairs of names to train on.", type=int)
@_alignment_flag("--epochs", "N", "Passes over the pairs.", type=int)
@_alignment_flag("--batch-size", "N", "Pairs in each step.", type=int)
@_alignment_flag("--learning-rate", "RATE", "The peak of a linear schedule.", type=float)
@_alignment_flag("--seed", "N", "Seeds the choice and the order of the pairs.", type=int)
def encoder(
    corpora: tuple[str, ...], out: str, kb: str, reading: dict[str, Any], **flags: Any
) -> None:
    """Align an encoder to a KB's synonyms and to annotated mentions. Repeat to resume."""
    if not kb:
        raise click.UsageError("Missing option '--kb'.")
    documents = ligate.read_documents(*corpora, **reading) if corpora else None
    ligate.train_encoder(documents, kb, out, **given(flags))
    click.echo(
        printable(f"Saved the encoder. Use it with `ligate index --encoder {out}`."), err=True
    )
