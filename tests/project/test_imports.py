import ast
import importlib.util
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "dlda_jax"
LAYERS = [
    {"core"},
    {"_table", "_summary", "_threads", "_validation", "_wording"},
    {"_text", "_storage"},
    {"metrics", "datasets"},
    {"_fitting"},
    {"_clusterer"},
    {"_estimators"},
    {"_selection", "_topic_selection", "_comparison"},
    {"plot", "_plot", "_report"},
    {"_files"},
    {"_cli", "__main__", "__init__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
FILES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def imports(file):
    package = ".".join(["dlda_jax", *file.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / file).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def depth(name):
    """A name that is no module of the package comes through its `__init__`."""
    return DEPTH.get(name.split(".")[1], DEPTH["__init__"])


def test_each_layer_imports_only_from_those_above_it():
    upward = [
        (str(file), name)
        for file in FILES
        for name in imports(file)
        if name.startswith("dlda_jax.")
        and name != "dlda_jax.__version__"
        and depth(name) > DEPTH[file.parts[0].removesuffix(".py")]
    ]
    assert not upward


def test_the_core_knows_no_files_estimators_or_printing():
    used = {name.split(".")[0] for f in FILES if f.parts[0] == "core" for name in imports(f)}
    assert used.isdisjoint({"sklearn", "tqdm", "matplotlib", "pathlib", "os", "io", "json"})


def test_no_two_classes_share_a_name():
    trees = (ast.parse((PACKAGE / file).read_text(encoding="utf-8")) for file in FILES)
    names = Counter(node.name for tree in trees for node in tree.body if type(node) is ast.ClassDef)
    # Release 0.1.0 made these public, each in two modules.
    assert {name for name, uses in names.items() if uses > 1} == {"Corpus", "Info", "State"}


def test_nothing_uses_pickle():
    assert not [file for file in FILES if any("pickle" in name for name in imports(file))]


IMPORT_EVERYTHING = """
import importlib, pkgutil, jax, dlda_jax
from jax._src import xla_bridge

before = dict(jax.config.values)
for module in pkgutil.walk_packages(dlda_jax.__path__, "dlda_jax."):
    importlib.import_module(module.name)
assert not xla_bridge.backends_are_initialized()
assert all(jax.config.values[name] == value for name, value in before.items())
"""


@pytest.mark.slow
def test_importing_changes_no_setting_and_starts_no_backend():
    result = subprocess.run([sys.executable, "-c", IMPORT_EVERYTHING], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
