"""The `ligate` command. Commands import what they need when they run, so that help is quick."""

import logging
import os
import sys
from typing import Any

import click

from ligate import __version__, progress
from ligate.cli.evaluate import compare, evaluate
from ligate.cli.index import index, learn
from ligate.cli.link import link, lookup
from ligate.cli.serve import mcp, serve
from ligate.cli.train import train
from ligate.errors import InputError, LigateError
from ligate.garbage import rare_collections
from ligate.text import printable


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


class _Commands(click.Group):
    """Turns every failure that can be explained into a message and an exit status."""

    def invoke(self, context: click.Context) -> Any:
        try:
            with rare_collections():
                return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly, as `ligate link … | head` expects
        except KeyboardInterrupt as stop:
            click.echo(
                printable("\n".join(["Stopped.", *getattr(stop, "__notes__", ())])), err=True
            )
            context.exit(1)
        except (LigateError, OSError) as error:
            lines = [f"Error: {error}", *getattr(error, "__notes__", ())]
            click.echo(printable("\n".join(lines)), err=True)
            context.exit(2 if isinstance(error, InputError) else 1)


@click.group(
    cls=_Commands,
    commands=[index, learn, link, lookup, evaluate, compare, train, serve, mcp],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="ligate")
def main() -> None:
    """Link mentions in biomedical documents to concepts in a knowledge base.

    Exit status: 0 done; 2 bad input or options; 3 done, but documents or calls failed; 1 other.
    """
    logger = logging.getLogger("ligate")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if sys.stderr.isatty():
        from rich.console import Console

        progress.console.set(Console(stderr=True))
    else:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
