import json
import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

from dlda_jax import HBBMM, TextClusterer, select_n_clusters, write_report

SUBJECTS = {
    "fruit": "kiwi plum fig pear mango café lemon grape",
    "transport": "bus tram ferry taxi train metro cycle coach",
    "weather": "rain snow wind storm cloud frost hail fog",
}
UNRELATED = "violin cello flute oboe piano drum"


class Texts:
    """48 texts on three subjects and an empty one; 12 related long texts and 3 unrelated."""

    def __init__(self):
        rng = np.random.default_rng(0)

        def draw(words, length):
            return " ".join(rng.choice(words.split(), length))

        self.labels = [*["fruit"] * 20, *["transport"] * 16, *["weather"] * 12, None]
        self.short = [draw(SUBJECTS[label], 4) if label else "" for label in self.labels]
        self.long = [draw(words, 30) for words in [*SUBJECTS.values()] * 4 + [UNRELATED] * 3]

    @cache  # noqa: B019
    def model(self, method="gamma-dlda", n_clusters=3):
        model = TextClusterer(n_clusters, method=method, n_topics=6, n_iter=40, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*no known word")
            return model.fit(self.short, auxiliary=self.long)


@pytest.fixture(scope="session")
def texts():
    return Texts()


@pytest.fixture(scope="session")
def table():
    """Three patterns of 30, 20 and 10 noisy rows, with missing cells and awkward column names."""
    rng = np.random.default_rng(0)
    pattern = np.repeat(np.repeat(np.eye(3), 4, axis=1), [30, 20, 10], axis=0)
    cells = np.abs(pattern - (rng.random(pattern.shape) < 0.03))
    cells[rng.random(cells.shape) < 0.03] = np.nan
    names = [f"f{column}" for column in range(12)]
    names[0], names[4], names[8] = '"><img src=x onerror=alert(1)>', r"$\nothing$", "</script>"
    return pd.DataFrame(cells, columns=names)


@pytest.fixture(scope="session")
def selection(table):
    return select_n_clusters(HBBMM(random_state=0), table, [2, 3, 4])


@pytest.fixture
def report(tmp_path):
    """Writes a report, and gives its HTML and the JSON inside it."""

    def write(model, *data, **options):
        path = tmp_path / "report.html"
        write_report(model, path, *data, **options)
        html = path.read_text(encoding="utf-8")
        return html, json.loads(re.search(r'application/json">(.*?)</script>', html, re.S)[1])

    return write
