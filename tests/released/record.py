"""`python -m tests.released.record` keeps what this version offers, and files as it stores them."""

import inspect
import random
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import fields
from pathlib import Path

import click
import httpx

import ligate
import ligate.llm
import ligate.tools
from ligate.agent.offers import OFFERED
from ligate.agent.options import Options
from ligate.cli import main
from ligate.formats.reading import Reading
from ligate.kb.sources.selection import Selection
from ligate.learn.recipe import EncoderRecipe
from ligate.longbel.recipe import Recipe
from tests.helpers import TERMS, annotated

HERE = Path(__file__).parent
# Only the package itself calls these, and the docs do not name them.
INTERNAL = {"KnowledgeBase.name_of", "Document.where", "Mention.check", "ToolCall.parsed"}
OPENED = {"KnowledgeBase", "Linker"}  # by `open` and `load`, not by their constructors


def surface(openapi):
    """A line for each thing that a program can rely on."""
    lines = [*_of_command("ligate", main)]
    for module in (ligate, ligate.tools, ligate.llm):
        for name in module.__all__:
            lines += _of_object(module.__name__, name, getattr(module, name))
    for record in (Options, Reading, Selection, Recipe, EncoderRecipe):
        lines += [f"option {record.__name__}.{field.name}" for field in fields(record)]
    for path, methods in openapi["paths"].items():
        for method, route in methods.items():
            names = ["", *(each["name"] for each in route.get("parameters", ()))]
            lines += [f"{method.upper()} {path} {name}".strip() for name in names]
    for name, schema in openapi["components"]["schemas"].items():
        lines += [f"json {name}.{key}" for key in schema["properties"]]
    for tool in (action.definition()["function"] for action in OFFERED):
        lines += [f"mcp {tool['name']} {name}" for name in tool["parameters"]["properties"]]
    return sorted(set(lines))


def _of_command(name, command):
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            choices = ["", *getattr(parameter.type, "choices", ())]
            flags = [*parameter.opts, *parameter.secondary_opts]
            yield from (f"{name} {flag} {choice}".strip() for flag in flags for choice in choices)
    for own, below in getattr(command, "commands", {}).items():
        yield from _of_command(f"{name} {own}", below)


def _of_object(module, name, thing):
    yield f"{module}.{name}"
    if callable(thing) and name not in OPENED and not _is_error(thing):
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) and each.name != "self":
                yield f"{module}.{name}({each.name})"
                if each.kind == each.POSITIONAL_OR_KEYWORD:
                    yield f"{module}.{name}({each.name} at {place})"
                if each.default is not each.empty:
                    yield f"{module}.{name}({each.name} is optional)"
    if inspect.isclass(thing):
        for member in vars(thing):
            if not member.startswith("_") and f"{name}.{member}" not in INTERNAL:
                yield from _of_object(module, f"{name}.{member}", getattr(thing, member))


def _is_error(thing):
    return inspect.isclass(thing) and issubclass(thing, Exception)


def _corpus(kb):
    """Misspelled names, enough for a profile with trees and a calibration."""
    chance, names = random.Random(0), [(c.name, c.id) for c in kb.concepts() if len(c.name) > 8]
    for number in range(60):
        marked = ["[sniffles=EX:8]"]
        for name, concept in chance.sample(names, 6):
            at = chance.randrange(len(name))
            marked.append(f"[{name[:at]}{chance.choice('aeiou')}{name[at + 1 :]}={concept}]")
        yield annotated(", ".join(marked), str(number))


def _store(folder):
    """Fill a folder, and give the server's OpenAPI document."""
    kb = ligate.build_kb(TERMS, folder / "kb", encoder="minilm")
    ligate.learn_profile(_corpus(kb), kb, folder / "profile", encoder="none")
    run = ligate.Linker.load(kb).stream([annotated("An old [MI] in a child.")])
    ligate.write_documents(run, folder / "run.jsonl")
    flags = ["--kb", "kb", "--encoder", "none", "--port", "0", "--db", "decisions", "run.jsonl"]
    command = [sys.executable, "-m", "ligate", "serve", *flags]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        address = re.search(r"http://\S+/", process.stderr.readline())[0]
        decision = {"ids": ["EX:7"], "repeats": False}
        httpx.post(f"{address}review/documents/1/0", json=decision).raise_for_status()
        openapi = httpx.get(f"{address}openapi.json").json()
        process.terminate()
    return openapi


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = surface(_store(Path(scratch)))
        (HERE / f"{ligate.__version__}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
        shutil.make_archive(str(HERE / ligate.__version__), "zip", scratch)
