"""Numbers and long texts as the report writes them."""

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


def shorten(text: str, limit: int = NAME_CHARACTERS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
