"""Numbers and long texts as the report writes them."""

NAME_CHARACTERS = 100


def number(value: float) -> str:
    """Sizes are sums of sample weights, so they may be fractions."""
    return f"{value:,.0f}" if value == round(value) or value >= 100 else f"{value:.3g}"


def plural(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Halves go up, as in a spreadsheet. Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share + 1e-11:.0%}"


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
