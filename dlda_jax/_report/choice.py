"""Why a number of clusters was chosen, in plain words."""

import numpy as np

from .._plot.diagnostics import Curve

_N_RUNNERS_UP = 2
_RING = "The ring marks the choice."
_CHARGED = "weighs how well the clusters fit the rows against a charge for each extra cluster"
_MEANINGS = {
    "score": "The score rewards clusters that lie apart, keep similar texts together, and have "
    "words of their own",
    "icl": "ICL (integrated completed likelihood) favours clusters that fit the rows well and are "
    "clearly apart, and charges for each extra one",
    "aic": f"AIC (Akaike’s information criterion) {_CHARGED}",
    "bic": f"BIC (the Bayesian information criterion) {_CHARGED}",
    "abic": f"ABIC (the Bayesian information criterion, adjusted for sample size) {_CHARGED}",
    "hqc": f"HQC (the Hannan–Quinn criterion) {_CHARGED}",
    "heldout": "Held-out deviance says how badly the model predicts rows that it has not seen",
}


def explain_choice(curve: Curve, n_clusters: int) -> str:
    """`n_clusters` is the model's number now, which edits may have changed."""
    if curve.limit and curve.limit == curve.chosen:
        return f"{curve.chosen} is the smallest number tried, and even it cannot be identified."
    if curve.measure == "blrt":
        verdict = f"{curve.chosen} is the last number that was.{_at_the_edge(curve)} {_RING}"
        if curve.chosen not in curve.x:
            verdict = f"none was beyond {curve.chosen}, the smallest number tried."
        return (
            "Each number was tested against the one before, on tables simulated from that smaller "
            "model (a bootstrap likelihood-ratio test). A p-value up to 0.05 means that the extra "
            f"cluster is needed, and {verdict}"
        )
    ranked = np.argsort(-curve.y if curve.measure == "score" else curve.y, kind="stable")
    ranked = ranked[curve.x[ranked] < (curve.limit or np.inf)]
    digits = 3 if curve.measure == "score" else 1
    scored = {int(curve.x[at]): f"{curve.x[at]} ({curve.y[at]:,.{digits}f})" for at in ranked}
    best, chosen = next(iter(scored)), scored.pop(int(curve.chosen or 0))
    verdict = f"Of the numbers tried, {chosen} did best"
    if best != curve.chosen:
        verdict = f"The choice was {chosen}, since {scored.pop(best)} is not clearly better"
    if runners_up := list(scored.values())[:_N_RUNNERS_UP]:
        verdict += f"; closest were {' and '.join(runners_up)}"
    verdict += f".{_at_the_edge(curve)}"
    edited = f" Later changes have made it {n_clusters}." if n_clusters != curve.chosen else ""
    return f"{_MEANINGS[curve.measure]}. {verdict}{edited} {_RING}"


def _at_the_edge(curve: Curve) -> str:
    if curve.limit:
        return f" With these items, {curve.limit} or more clusters cannot be identified."
    if curve.chosen == curve.x.max():
        return f" But {curve.chosen} is the largest number tried, so a larger one may be better."
    if curve.chosen == curve.x.min() > 1:
        return f" But {curve.chosen} is the smallest number tried, so a smaller one may be better."
    return ""
