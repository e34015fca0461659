"""Chart geometry in per cent of the plot area, so that charts stretch and their text does not."""

import math
from dataclasses import dataclass

import numpy as np

from .._plot.diagnostics import Curve, Relevance
from .._plot.estimates import EstimatePanel

_MAX_TICKS = 6
_RATIOS = (1.01, 1.05, 1.25, 2, 5, 10, 20, 100, 1000)


@dataclass(frozen=True, kw_only=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    def place(self, value: float) -> float:
        scale = math.log if self.is_logarithmic else float
        low, high = scale(self.low), scale(self.high)
        return round(100 * (scale(min(max(value, self.low), self.high)) - low) / (high - low), 2)


def curve_axes(curve: Curve) -> tuple[Axis, Axis]:
    return (
        make_axis(curve.x_label, curve.x.min(), curve.x.max(), whole=True, widen=False),
        make_axis(curve.y_label, curve.y.min(), curve.y.max()),
    )


def histogram_axes(relevance: Relevance) -> tuple[Axis, Axis]:
    return (
        make_axis(relevance.x_label, relevance.edges[0], relevance.edges[-1], widen=False),
        make_axis(relevance.y_label, 0, (relevance.used + relevance.left_out).max(), whole=True),
    )


def estimate_axis(panel: EstimatePanel) -> Axis:
    values = np.array([own[1:4] for own in panel.estimates], float).ravel()
    values = np.append(values, np.nan if panel.baseline is None else panel.baseline)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    if panel.scale == "share":
        ticks = {step / 4: f"{25 * step}%" for step in range(5)}
        return Axis(label="", low=0, high=1, ticks=ticks)
    if panel.scale != "ratio":
        return make_axis("", values.min(), values.max())
    # A ratio and its inverse are equally far from 1.
    reach = max(values.max(), 1 / max(values.min(), 1e-9))
    end = next((own for own in _RATIOS if own >= reach), _RATIOS[-1])
    ticks = {1 / end: f"{1 / end:.3g}", 1.0: "1", end: f"{end:g}"}
    return Axis(label="", low=1 / end, high=end, ticks=ticks, is_logarithmic=True)


def make_axis(
    label: str, low: float, high: float, *, whole: bool = False, widen: bool = True
) -> Axis:
    """An axis with round ticks; `widen` moves its ends out to the nearest of them."""
    low, high = float(low), float(high)
    if math.isclose(low, high, rel_tol=1e-7):
        margin = 1.0 if whole else abs(low) / 100 or 1.0
        low, high = low - margin, high + margin
    rough = max((high - low) / (_MAX_TICKS - 1), 1.0 if whole else 0.0)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    if widen:
        low, high = math.floor(low / step) * step, math.ceil(high / step) * step
    values = step * np.arange(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)
    ticks = {value: _tick_text(value, step, max(-low, high)) for value in values.tolist()}
    return Axis(label=label, low=low, high=high, ticks=ticks)


def _tick_text(value: float, step: float, largest: float) -> str:
    scale, suffix = 1.0, ""
    if largest >= 1e6 and step >= 1e4:
        scale, suffix = 1e6, "M"
    elif largest >= 1e4 and step >= 100:
        scale, suffix = 1e3, "k"
    decimals = max(0, -math.floor(math.log10(step / scale) + 1e-9))
    return f"{value / scale:,.{decimals}f}{suffix}".replace("-", "−")
