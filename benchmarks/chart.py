"""The chart of the CPU benchmark."""

from pathlib import Path

from matplotlib.figure import Figure

_STYLES = {
    "per pair": ("per pair (the authors' method)", "#999999", "s"),
    "neural-tangents": ("neural-tangents", "#CC79A7", "v"),
    "padded": ("padded torch baseline", "#000000", "D"),
    "torch": ("gntk-bench, torch", "#56B4E9", "o"),
    "numba": ("gntk-bench, numba", "#D55E00", "o"),
}


def draw(results: dict[str, dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(8.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for method, (label, colour, marker) in _STYLES.items():
        if all(method in row for row in results.values()):
            seconds = [row[method] for row in results.values()]
            axes.scatter(seconds, list(results), label=label, color=colour, marker=marker, zorder=2)
    axes.set(xscale="log", xlabel="seconds for the float64 Gram matrix, one thread")
    axes.invert_yaxis()
    axes.grid(color="#e5e5e5")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
