"""The manual's pages on the command line say what the program does."""

import re
import shlex
from pathlib import Path

import pytest

from dlda_jax._cli import build_parser
from dlda_jax._files import limits
from dlda_jax._files.options import BINARY_FORMATS, TEXT_FORMATS

DOCS = Path(__file__).resolve().parents[2] / "docs"
COMMANDS, FORMATS = (
    (DOCS / name).read_text("utf-8") for name in ("command-line.md", "file-formats.md")
)
EXAMPLES = [
    shlex.split(line)
    for block in re.findall(r"```sh\n(.*?)```", COMMANDS + FORMATS, re.DOTALL)
    for line in block.replace("\\\n", " ").splitlines()
]


@pytest.mark.slow
def test_the_examples_run(dlda, files, column):
    outputs = {words[1]: dlda(words[1:]).out for words in EXAMPLES if words[:2] != ["dlda", "demo"]}
    assert column("results/clusters.csv", "cluster", int) == files.clusters
    assert column("assigned.csv", "cluster", int) == [0, -1, -1, 1]
    assert Path("state.npz").exists()
    assert column("comparison.csv", "nmi", float) == [1, 1]
    assert re.search(r"gamma-dlda +1\.000 \+/- 0\.000", outputs["compare"])


@pytest.mark.slow
def test_the_demo_shows_both_models_beating_the_baseline(dlda):
    [words] = [words for words in EXAMPLES if words[:2] == ["dlda", "demo"]]
    scores = re.findall(r"^(.*): NMI (.*)$", dlda(words[1:]).out, re.MULTILINE)
    assert [name for name, _ in scores[::2]] == ["DLDA", "HBBMM"]
    dlda_nmi, text_peer, hbbmm_nmi, table_peer = (float(score) for _, score in scores)
    assert dlda_nmi > text_peer
    assert hbbmm_nmi > table_peer
    assert Path("demo/report.html").exists()
    assert Path("demo/binary/report.html").exists()


def test_every_flag_is_documented_and_every_documented_flag_exists():
    [commands] = build_parser()._subparsers._group_actions
    helps = "".join(parser.format_usage() for parser in commands.choices.values())
    real = set(re.findall(r"--[a-z-]+", helps)) | {"--help", "--n-clusters"}
    documented = set(re.findall(r"--[a-z][a-z-]+", COMMANDS + FORMATS))
    assert documented <= real
    assert {flag.replace("--auxiliary-", "--") for flag in real} <= documented


def test_the_formats_and_limits_are_stated():
    assert all(f"| `{name}` |" in FORMATS for name in (*TEXT_FORMATS, *BINARY_FORMATS))
    sizes = [size for name, size in vars(limits).items() if name.startswith("MAX_")]
    assert sorted(re.findall(r"\| ([\d,]+) \|", FORMATS)) == sorted(f"{size:,}" for size in sizes)
