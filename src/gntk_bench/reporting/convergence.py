"""The table and the plot of a convergence check."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from gntk_bench.studies.convergence import DepthResult


def convergence_table(depths: Sequence[DepthResult], widths: Sequence[int]) -> str:
    headers = ["blocks", *(f"width {width}" for width in widths), "slope", "offset", "converges"]
    rows = [
        [d.blocks, *(f"{e:.1%}" for e in d.errors), d.slope, d.offset, "yes" if d.passed else "NO"]
        for d in depths
    ]
    return (
        f"{tabulate(rows, headers, floatfmt='.2f', stralign='right')}\n\n"
        "width: one twin's relative error. slope: of that error, on log axes; -0.5 in theory.\n"
        "offset: how far the widest twins' mean is from the kernel, in standard errors."
    )


def convergence_plot(
    depths: Sequence[DepthResult], widths: Sequence[int], name: str, path: Path
) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for depth in depths:
        label = f"{depth.blocks} block{'s' * (depth.blocks > 1)}"
        axes.loglog(widths, depth.errors, marker="o", label=label)
    guide = [0.8 * depths[0].errors[0] * (widths[0] / width) ** 0.5 for width in widths]
    axes.loglog(widths, guide, "--", color="grey", label="slope -1/2")
    axes.set_xticks(widths, list(map(str, widths)))
    axes.set_xticks([], minor=True)
    axes.set(xlabel="width", ylabel="relative error of the empirical NTK")
    axes.set_title(f"{name}: twin against kernel", parse_math=False)
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
