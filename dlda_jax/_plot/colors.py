"""One colour per cluster number, the same in every figure."""

import colorsys

import numpy as np

TARGET = "#2f6fb7"
AUXILIARY = "#d98324"
MUTED = "#aab2bd"
LINE = "#586374"
CHOSEN = "#d6454f"

_PALETTE = (
    *("#2f6fb7", "#ee8a2a", "#2f9e6e", "#d6454f", "#8659c4", "#27b3c9", "#e377b4", "#9c6b43"),
    *("#b5b524", "#1d3f73", "#f2c14e", "#17665a", "#8f2447", "#8db8ec", "#8fd17f", "#f5a08c"),
    *("#c3a6e8", "#667421", "#b02fa5", "#56677a"),
)
_GOLDEN_TURN = 0.381966
_HEAT_STOPS = ((246, 248, 251), (133, 177, 224), (23, 62, 120))


def cluster_color(cluster: int) -> str:
    """The colour as #rrggbb. Rows in no cluster, numbered -1, are grey."""
    if cluster < 0:
        return MUTED
    if cluster < len(_PALETTE):
        return _PALETTE[cluster]
    lightness = (0.36, 0.52, 0.68)[cluster % 3]
    rgb = colorsys.hls_to_rgb(cluster * _GOLDEN_TURN % 1, lightness, 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in rgb)


def ink_on(color: str) -> str:
    """Black or white, whichever is easier to read on `color`."""
    red, green, blue = ((int(color[i : i + 2], 16) / 255) ** 2.2 for i in (1, 3, 5))
    return "#111111" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.28 else "#ffffff"


def heat_color(shade: float) -> str:
    """From nearly white at 0 to dark blue at 1."""
    channels = (np.interp(shade, (0, 0.5, 1), stops) for stops in zip(*_HEAT_STOPS, strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
