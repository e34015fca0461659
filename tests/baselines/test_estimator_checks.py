import pytest
from sklearn.utils.estimator_checks import check_estimator

from dlda_jax import SelfTaughtClustering, SphericalKMeans

NEEDS_NEGATIVES = {"check_clustering": "it fits negative values, whatever the estimator's tags say"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "expected_failures"),
    [
        (SphericalKMeans(3, n_init=3), None),
        (SphericalKMeans(3, algorithm="bisect", n_init=3), None),
        (SelfTaughtClustering(3, n_word_clusters=4), NEEDS_NEGATIVES),
    ],
)
def test_scikit_learn_contract(estimator, expected_failures):
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35
