import csv
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest

from dlda_jax._cli import main

WORDS = {
    "billing": ["invoice", "refund", "payment", "card", "charge", "receipt"],
    "access": ["password", "login", "reset", "account", "locked", "email"],
}


def write_csv(path, rows):
    with open(path, "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)


@pytest.fixture
def files(tmp_path, tmp_path_factory, monkeypatch):
    """The current folder, holding the files that the manual's examples name.

    All tests share these shapes, so that each kernel compiles once.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    rng = np.random.default_rng(0)
    teams = ["billing"] * 14 + ["access"] * 10
    texts = [" ".join(rng.choice(WORDS[team], 4, replace=False)) for team in teams]
    book = openpyxl.Workbook()
    book.active.append(["Ticket ID", "Team", "Subject", "Description", "Opened"])
    for number, (team, text) in enumerate(zip(teams, texts, strict=True)):
        book.active.append(
            [f"T-{number}", team, WORDS[team][number % 2], text, f"0{1 + number % 2}/03/2025"]
        )
    book.save("tickets.xlsx")
    write_csv("tickets.csv", [("label", "text"), *zip(teams, texts, strict=True)])
    (tmp_path / "new-tickets.txt").write_text("refund my payment\n\nzebra\nlocked password\n")
    (tmp_path / "seeds.txt").write_text("Sign-in: password, login\n")
    (tmp_path / "articles").mkdir()
    for number, team in enumerate([*WORDS] * 3):
        (tmp_path / f"articles/{number}.md").write_text(" ".join(rng.choice(WORDS[team], 30)))

    names = ["beer", "chips", "salsa", "milk", "tea", "toast"]
    X = np.repeat([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], [14, 10], axis=0)
    X[np.arange(0, 24, 3), np.arange(8) % 6] ^= 1
    write_csv("baskets.csv", [["id", *names], *([f"b{i}", *row] for i, row in enumerate(X))])
    write_csv("survey.csv", [["age", *names], *([20 + i % 7, *row + 1] for i, row in enumerate(X))])
    answers = np.where(X, "often", np.where(np.arange(24)[:, None] % 2, "never", "sometimes"))
    answers[5, 0] = "999"
    ages = ["", *(20 + i % 7 for i in range(1, 24))]
    write_csv(
        "answers.csv", [["age", *names], *([a, *r] for a, r in zip(ages, answers, strict=True))]
    )
    return SimpleNamespace(teams=teams, texts=texts, names=names, X=X, clusters=[0] * 14 + [1] * 10)


@pytest.fixture
def dlda(files, capsys):
    """Runs a command line in this process, and checks its exit status."""

    def run(command, status=0):
        found = main(command.split() if isinstance(command, str) else command)
        output = capsys.readouterr()
        assert found == status, output.err
        return output

    return run


@pytest.fixture
def column():
    def read(path, name, kind=str):
        with open(path, encoding="utf-8", newline="") as stream:
            return [kind(row[name]) for row in csv.DictReader(stream)]

    return read
