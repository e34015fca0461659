"""The released interface must stay. `python tests/project/test_public_interface.py` prints it."""

import argparse
import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import dlda_jax
from dlda_jax._cli import build_parser
from dlda_jax._clusterer.assessment import Assessment
from dlda_jax._fitting.topics.chains import Progress
from dlda_jax._fitting.topics.diagnostics import Diagnostics
from dlda_jax._selection import Selection
from dlda_jax._summary import Summary
from dlda_jax._table import Table
from dlda_jax._topic_selection import TopicSelection

SNAPSHOT = Path(__file__).with_name("public_interface.txt")
MODULES = ["", ".core.dlda", ".core.hbbmm", ".datasets", ".metrics", ".plot"]


def signature(name, function):
    found = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in found.parameters.values()]
    return f"{name}{inspect.Signature(bare)}"


def members(name, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("dlda_jax")]
    names = {member for base in own for member in [*vars(base), *inspect.get_annotations(base)]}
    for member in sorted(names | set(getattr(kind, "_saved_attributes", ()))):
        # scikit-learn generates the set_*_request methods, differently in each version.
        if not member.startswith("_") and not member.endswith("_request"):
            value, path = getattr(kind, member, None), f"{name}.{member}"
            yield signature(path, value) if inspect.isfunction(value) else path


def flags():
    (commands,) = [a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction)]
    for command, parser in commands.choices.items():
        for action in parser._actions:
            for flag in action.option_strings or [action.dest]:
                choices = f" {{{','.join(action.choices)}}}" if action.choices else ""
                required = " required" if action.required else ""
                yield f"dlda {command} {flag} nargs={action.nargs}{choices}{required}"


def interface():
    for suffix in MODULES:
        module = import_module(f"dlda_jax{suffix}")
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_record = dataclasses.is_dataclass(value)
            yield path if is_record or not callable(value) else signature(path, value)
            if inspect.isclass(value):
                yield from members(path, value)
    for result in (Assessment, Diagnostics, Progress, Selection, Summary, Table, TopicSelection):
        yield from members(result.__name__, result)
    yield from flags()


def test_the_interface_is_the_recorded_one():
    assert sorted(interface()) == sorted(SNAPSHOT.read_text(encoding="utf-8").splitlines())


def test_no_public_module_is_left_out():
    package = Path(dlda_jax.__file__).parent
    paths = [path.relative_to(package).with_suffix("") for path in package.rglob("*.py")]
    modules = {".".join(["", *path.parts]).removesuffix(".__init__") for path in paths}
    assert {name for name in modules if "._" not in name} == {*MODULES, ".core"}


if __name__ == "__main__":
    print(*interface(), sep="\n")
