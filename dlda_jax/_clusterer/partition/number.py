"""How many clusters the texts have."""

from collections.abc import Callable

import numpy as np

from ..._table import Table
from ..progress import stage
from ..repeats import FEWEST_IN_CLUSTER
from .search import Scored, Search

_FIRST_MOST, _MOST_CHOSEN = 128, 1_024
_STEP = 1.25
# Beyond twice the root of the texts, a number needs this many of them for each cluster.
_TEXTS_PER_CLUSTER = 10
# An alternative scores within this of the best, and its number differs by at least this factor.
_CLOSE_SCORE, _DISTINCT_RATIO, _MOST_ALTERNATIVES = 0.02, 1.2, 3


def choose_number(
    search_up_to: Callable[[int], Search],
    allowed: range | None,
    *,
    n_texts: int,
    n_rows: int,
    verbose: bool,
) -> tuple[Scored, Table]:
    """The partition with the best score, and the score of each number that was tried.

    With no range of `allowed` numbers, the search widens for as long as the best is near its end.
    `n_rows` counts the texts as they are weighed, with repeats for less.
    """
    if allowed is None:
        supported = max(int(2 * n_texts**0.5), n_rows // _TEXTS_PER_CLUSTER)
        limit = max(min(supported, n_rows // FEWEST_IN_CLUSTER, _MOST_CHOSEN), 2)
        lowest, most, fewest_rows = 2, min(limit, _FIRST_MOST), FEWEST_IN_CLUSTER
    else:
        lowest, fewest_rows = allowed[0], 1
        limit = most = max(min(allowed[-1], n_rows // 2), lowest)
    while True:
        found = _try_numbers(search_up_to(most), lowest, most, fewest_rows, verbose)
        best = max(found, key=lambda candidate: candidate.score)
        if most == limit or len(best.centers) * _STEP < most:
            break
        most = min(2 * most, limit)
    scores = {len(one.centers): one.score for one in sorted(found, key=lambda one: one.score)}
    numbers = sorted(scores)
    return best, Table({"n_clusters": numbers, "score": [scores[number] for number in numbers]})


def selection_note(selection: Table, n_clusters: int) -> str:
    """Names the numbers that scored nearly as well and would give another picture."""
    numbers, scores = selection["n_clusters"], selection["score"]
    named = [n_clusters]
    for at in np.argsort(-scores, kind="stable"):
        is_distinct = np.abs(np.log(numbers[at] / np.array(named))).min() >= np.log(_DISTINCT_RATIO)
        if is_distinct and scores[at] >= scores.max() - _CLOSE_SCORE:
            named.append(int(numbers[at]))
    others = " or ".join(map(str, sorted(named[1 : 1 + _MOST_ALTERNATIVES])))
    ending = f"; {others} would fit nearly as well." if others else "."
    return f"The number of clusters was chosen from the data{ending}"


def _try_numbers(
    search: Search, lowest: int, most: int, fewest_rows: int, verbose: bool
) -> list[Scored]:
    """Even steps on a log scale, and then ever smaller ones round the best."""
    n_steps = int(np.ceil(np.log(most / lowest) / np.log(_STEP))) + 1
    numbers = set(np.geomspace(lowest, most, n_steps).round().astype(int).tolist())
    found: dict[int, Scored] = {}
    with stage("Choosing the number", len(numbers), "number", verbose) as bar:
        while numbers:
            for number in sorted(numbers):
                found[number] = search.best(number, fewest_rows=fewest_rows)
                bar.update(bar.n < bar.total)
            tried = sorted(found)
            at = tried.index(max(tried, key=lambda number: found[number].score))
            numbers = {(tried[at] + other) // 2 for other in tried[max(at - 1, 0) : at + 2]}
            numbers -= found.keys()
    return [found[number] for number in tried]
