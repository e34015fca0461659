import numpy as np
import pytest

from dlda_jax import HBBMM, TextClusterer, write_report

TEXTS = np.array(["kiwi plum fig", "plum fig pear", "bus tram ferry", "tram ferry taxi"] * 3)
TABLE = np.array(
    [[1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 1, 1]] * 3
)


@pytest.mark.parametrize(
    ("model", "data"), [(TextClusterer(2, method="direct"), TEXTS), (HBBMM(2), TABLE)]
)
def test_the_fitted_rows_in_another_order_are_refused(model, data, tmp_path):
    model.set_params(random_state=0).fit(data)
    with pytest.raises(ValueError, match="in another order"):
        write_report(model, tmp_path / "report.html", data[::-1])
    assert not list(tmp_path.iterdir())
    write_report(model, tmp_path / "report.html", data[::-1], predict=True)


def test_texts_may_be_shown_in_another_wording(tmp_path):
    model = TextClusterer(2, method="direct", random_state=0).fit(TEXTS)
    write_report(model, tmp_path / "report.html", [f"withheld {row}" for row in range(12)])
    assert "withheld 11" in (tmp_path / "report.html").read_text(encoding="utf-8")
