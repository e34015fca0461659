"""Exports as people really save them, from the file to the clusters."""

import csv
import re

import numpy as np
import pandas as pd
import pytest

ITEMS = "milk eggs tea jam nails glue paint tape pens ink paper clips".split()  # noqa: SIM905
GROUPS = np.arange(90) % 3
HAS = (np.arange(12) // 4 == GROUPS[:, None]) & (np.random.default_rng(0).random((90, 12)) < 0.95)
IS_SKIPPED = np.random.default_rng(1).random((90, 12)) < 0.15


def table(cells, **more):
    return pd.DataFrame(cells, columns=ITEMS).assign(**more).to_csv(index_label="id")


EXPORTS = {
    "ticks and one no": (table(np.where(HAS, "x", ""), consent=["yes"] * 89 + ["no"]), ""),
    "checks and crosses": (table(np.where(HAS, "✓", "x")), ""),
    "option names": (table(np.where(HAS, ITEMS, "")), ""),
    "skipped": (table(np.where(IS_SKIPPED, 999, HAS)), "--missing-value 999"),
    "baskets": ("\n".join(",".join(np.compress(row, ITEMS)) for row in HAS), "--format baskets"),
}


@pytest.mark.parametrize(
    ("command", "name"),
    [*(("binary", name) for name in EXPORTS), ("categorical", "option names")],
)
def test_three_groups_are_found_in_every_export(dlda, column, tmp_path, command, name):
    content, flags = EXPORTS[name]
    (tmp_path / "export.csv").write_text(content, encoding="utf-8")
    dlda(f"{command} export.csv -k 1:4 {flags} --out out")
    assert column("out/summary.csv", "size", int) == [30] * 3
    with open("out/clusters.csv", encoding="utf-8-sig") as file:
        clusters = [row["cluster"] for row in csv.DictReader(file)]
    assert clusters == clusters[:3] * 30


def test_a_threshold_is_applied_once_in_the_report(dlda, tmp_path):
    for name, cells, flags in [("plain", HAS * 1, ""), ("rated", HAS * 3 + 2, "--threshold 3")]:
        (tmp_path / "export.csv").write_text(table(cells))
        dlda(f"binary export.csv -k 3 {flags} --out {name}")
    plain, rated = (
        re.search(r'json">(.*?)</script>', (tmp_path / name / "report.html").read_text("utf-8"))[1]
        for name in ("plain", "rated")
    )
    assert rated == plain


@pytest.mark.slow
def test_the_test_a_prior_and_a_checkpoint_are_reached_by_their_flags(dlda, column, tmp_path):
    (tmp_path / "export.csv").write_text(table(HAS))
    dlda("binary export.csv -k 3:4 --criterion blrt --n-init 2 --out tested")
    assert column("tested/summary.csv", "size", int) == [30] * 3
    dlda("binary export.csv -k 3 --feature-prior 1 1 --checkpoint run.npz --out plain")
    assert (tmp_path / "run.npz").exists()
    assert min(column("plain/profiles.csv", "rate", float)) < 1e-4
