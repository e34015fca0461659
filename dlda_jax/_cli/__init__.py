"""The `dlda` command.

Each command's module has `SUMMARY`, `add_arguments(parser)` and `run(arguments)`. They import
NumPy, JAX and the rest only inside `run`, so that help and mistyped flags answer at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NoReturn

from .. import __version__
from . import benchmark, binary, categorical, cluster, compare, demo, edit, flags, predict, update
from .cache import kept_compilations
from .console import plain_output, say
from .interrupts import prompt_interrupts
from .privacy import as_private_as
from .startup import short_lived

_COMMANDS = {
    "demo": demo,
    "cluster": cluster,
    "binary": binary,
    "categorical": categorical,
    "predict": predict,
    "edit": edit,
    "update": update,
    "compare": compare,
    "benchmark": benchmark,
}
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see {self.prog} --help")


def build_parser() -> argparse.ArgumentParser:
    # Without abbreviations, a new flag cannot break a script.
    parser = _Parser(
        prog="dlda",
        description="Cluster short texts and tables of yes/no or categorical answers.",
        epilog="Begin with: dlda demo",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"dlda {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.SUMMARY, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        if module is benchmark:  # its times include compiling
            command.set_defaults(no_cache=True)
        else:
            command.add_argument(
                "--no-cache", action="store_true", help="keep no compiled programs"
            )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    with plain_output(), ExitStack() as process:
        try:
            arguments = build_parser().parse_args(argv)
            if argv is None:
                process.enter_context(short_lived())
            process.enter_context(as_private_as(flags.input_paths(arguments)))
            if not arguments.no_cache:
                process.enter_context(kept_compilations())
            with prompt_interrupts(saves_checkpoint=bool(getattr(arguments, "checkpoint", None))):
                _COMMANDS[arguments.command].run(arguments)
            sys.stdout.flush()
        except KeyboardInterrupt:
            say("interrupted")
            return _INTERRUPTED
        except BrokenPipeError:
            # Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _PIPE_CLOSED
        except (ValueError, OSError, MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" not in str(error):
                raise
            notes = getattr(error, "__notes__", [])
            say(". ".join([f"error: {_describe(error)}".rstrip("." if notes else ""), *notes]))
            return _BAD_INPUT
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError | RuntimeError):
        return f"out of memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
