"""The `ligate` command. Commands import what they need when they run, so that help is quick."""

import logging
import os
import re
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

_HOME = re.compile(r"^(--[\w-]+=)?~(?=/)")


def _expanded(match: re.Match[str]) -> str:
    return (match[1] or "") + os.path.expanduser("~")


def _notes(error: BaseException) -> list[str]:
    """Ligate's own, without LangGraph's on which of its tasks was running."""
    return [note for note in getattr(error, "__notes__", ()) if not note.startswith("During task")]


class _Messages(logging.Handler):
    """Prints a warning once, though several runs of one command may give it."""

    _last: tuple[str, ...] = ()

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if record.levelno < logging.WARNING:
            print(message, file=sys.stderr)
        elif message not in self._last:
            self._last = (message, *self._last[:9])
            print(f"Warning: {message}", file=sys.stderr)


class _Commands(click.Group):
    """Turns every failure that can be explained into a message and an exit status."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """No shell expands the ~ of --out=~/kb, nor any in an MCP client's settings."""
        return super().parse_args(context, [_HOME.sub(_expanded, each) for each in arguments])

    def invoke(self, context: click.Context) -> Any:
        try:
            with rare_collections():
                return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly, as `ligate link … | head` expects
        except KeyboardInterrupt as stop:
            click.echo(printable("\n".join(["Stopped.", *_notes(stop)])), err=True)
            context.exit(1)
        except (LigateError, OSError) as error:
            lines = [f"Error: {error}", *_notes(error)]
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
