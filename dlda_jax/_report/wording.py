"""Numbers and long texts as the report writes them."""

import math
from typing import Any

from .._plot.estimates import EstimatePanel, Interval, amount
from .._plot.rates import per_cent

# Room for a survey's question and its answer.
NAME_CHARACTERS = 400


def number(value: float) -> str:
    """Sizes are sums of sample weights, so they may be fractions."""
    return f"{value:,.0f}" if value == round(value) or value >= 100 else f"{value:.3g}"


def plural(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    return f"{per_cent(share)}%"


def estimate_text(panel: EstimatePanel, estimate: Interval) -> str:
    def text(value: float) -> str:
        if panel.scale == "points":
            return f"{value:+.1f}".replace("-", "−")
        return percent(value) if panel.scale == "share" else amount(value, digits)

    if math.isnan(estimate.value):
        return ""
    # Enough to tell the ends apart, as a year's 1,987.2 to 1,988.1 or a ratio's 1.002 to 1.004.
    width = estimate.high - estimate.low
    needed = math.log10(abs(estimate.value) / width) + 2 if estimate.value and width > 0 else 0
    digits = int(min(max(needed, 3), 7))
    interval = f" ({text(estimate.low)} to {text(estimate.high)})" if width >= 0 else ""
    return text(estimate.value) + interval


def cell(value: Any, column: str) -> str:
    """Of a table of statistics."""
    if isinstance(value, str):
        return shorten(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or math.isnan(value):
        return ""
    if column in ("p_value", "blrt"):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if abs(value) >= 1e9:
        return f"{value:.2e}".replace("-", "−")
    is_whole = column in ("df", "n_parameters", "n_clusters", "best_starts", "corrected", "others")
    return f"{value:,.{0 if is_whole else 2 if column == 'relative_entropy' else 1}f}".replace(
        "-", "−"
    )


def shorten(text: str, limit: int = NAME_CHARACTERS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
