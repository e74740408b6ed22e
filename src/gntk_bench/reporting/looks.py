"""Each method's colour and marker, the same in every figure."""

from typing import Any
from zlib import crc32

# Okabe and Ito's colours, and four of Paul Tol's: both sets are made for colour-blind readers.
_BLUE, _VERMILION, _GREEN, _ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
_SKY, _PURPLE, _BLACK = "#56B4E9", "#CC79A7", "#000000"
_INDIGO, _WINE, _OLIVE, _GREY = "#332288", "#882255", "#999933", "#888888"

# There are more methods than safe colours, so those that share one differ in their marker.
_LOOKS: dict[str, tuple[str, str | tuple[int, int, int]]] = {
    "gntk": (_BLUE, "o"),
    "gnn": (_VERMILION, "s"),
    "twin": (_ORANGE, "D"),
    "blend": (_BLACK, "*"),
    "constant": (_GREY, "X"),
    "wl_oa": (_GREEN, "^"),
    "wl": (_OLIVE, "v"),
    "morgan": (_PURPLE, "P"),
    "morgan_forest": (_SKY, "p"),
    "nngp": (_INDIGO, "h"),
    "awl": (_PURPLE, "<"),
    "retgk": (_INDIGO, ">"),
    "bag_of_nodes": (_GREY, "d"),
    "dgcnn": (_WINE, (4, 1, 0)),
    "patchy_san": (_ORANGE, (6, 1, 0)),
    "sage_max": (_BLACK, (3, 1, 0)),
    "recurrent": (_SKY, (3, 1, 180)),
    "nn4g": (_OLIVE, (5, 1, 0)),
    "second_order": (_WINE, "H"),
    "mlp": (_GREEN, "<"),
    "gae": (_PURPLE, "D"),
    "stgnn": (_WINE, "^"),
    "last_value": (_SKY, "X"),
}
_SPARE_COLOURS = (_GREEN, _PURPLE, _SKY, _INDIGO, _WINE, _OLIVE)
_SPARE_MARKERS = ("x", "+", "1", "2", "3", "4", (5, 2, 0))


def series_look(number: int) -> dict[str, Any]:
    """For lines that are not methods, such as one network's depths."""
    colours = _BLUE, _VERMILION, _GREEN, _PURPLE, _ORANGE, _SKY, _BLACK
    return {"color": colours[number % len(colours)], "marker": "os^Dv"[number % 5]}


def look(method: str) -> dict[str, Any]:
    """Matplotlib's `color` and `marker`. Any other method's follow from its name alone."""
    number = crc32(method.encode())
    spare = (
        _SPARE_COLOURS[number % len(_SPARE_COLOURS)],
        _SPARE_MARKERS[number % len(_SPARE_MARKERS)],
    )
    colour, marker = _LOOKS.get(method, spare)
    return {"color": colour, "marker": marker}
