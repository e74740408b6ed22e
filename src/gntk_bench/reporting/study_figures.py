"""The report's figures of the studies."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gntk_bench.reporting.figures import Plot, add_legend, panels
from gntk_bench.reporting.looks import look, series_look
from gntk_bench.reporting.names import dataset_name
from gntk_bench.reporting.summary import study_subject
from gntk_bench.results import StudyResult


def study_plots(results: Sequence[StudyResult]) -> Iterator[Plot]:
    drawers = {"width": _width, "theory": _theory, "bounds": _bounds, "moments": _moments}
    for number, result in enumerate((r for r in results if r.study in drawers), start=1):
        columns = {key: np.array([row[key] for row in result.rows]) for key in result.rows[0]}
        figure, caption = drawers[result.study](columns)
        subject = f"{dataset_name(result)}: {study_subject(result, results)}"
        figure.suptitle(subject, fontsize=10, parse_math=False)
        yield Plot(f"{result.study}-{number}", f"{result.study.title()} study", caption, figure)


def _width(columns: dict[str, np.ndarray]) -> tuple[Figure, str]:
    figure, (panel,) = panels(1, 1)
    widths, gaps = columns["width"], columns["gap"]
    panel.errorbar(widths, gaps, columns["gap_std"], label="trained twins", **look("twin"))
    panel.loglog(widths, gaps[0] * (widths[0] / widths) ** 0.5, "--", c="grey", label="slope -1/2")
    _tick_each(panel, widths)
    panel.set(xlabel="width", ylabel="gap to the kernel's descent")
    panel.legend(frameon=False)
    return figure, "Mean ± standard deviation over the twins, at the same number of steps."


def _theory(columns: dict[str, np.ndarray]) -> tuple[Figure, str]:
    figure, axes = panels(3, 3)
    sides = {"4.1": ("test_loss", "term"), "4.2": ("norm", "norm_bound")}
    sides["4.3"] = "trace", "trace_bound"
    for panel, (theorem, (left, right)) in zip(axes, sides.items(), strict=True):
        panel.loglog(columns["graphs"], columns[left], label=left.replace("_", " "), **look("gntk"))
        panel.loglog(
            columns["graphs"], columns[right], "--", c="grey", label=right.replace("_", " ")
        )
        panel.set(title=f"Theorem {theorem}", xlabel="training graphs")
        panel.legend(frameon=False)
    return figure, "Labels from equation 3. Each dashed line is the theorem's bound on the other."


def _bounds(columns: dict[str, np.ndarray]) -> tuple[Figure, str]:
    figure, axes = panels(4, 4, width=2.7)
    titles = {"gap": "Measured gap", "vc": "VC term", "rademacher": "Rademacher term"}
    titles["pac_bayes"] = "PAC-Bayes term"
    lines = {}
    for panel, (key, title) in zip(axes, titles.items(), strict=True):
        for number, blocks in enumerate(np.unique(columns["blocks"])):
            rows = columns["blocks"] == blocks
            spread = columns["gap_std"][rows] if key == "gap" else None
            points = columns["width"][rows], columns[key][rows]
            lines[f"{blocks} blocks"] = panel.errorbar(*points, spread, **series_look(number))
        panel.set(title=title, xlabel="width", xscale="log")
        if key == "gap":
            panel.set(ylabel="test error less training error")
        else:
            panel.set(ylabel="order, without constants", yscale="log")
        _tick_each(panel, columns["width"])
    add_legend(figure, lines)
    return figure, (
        "The terms have no constants: compare how they grow, and not their size. The VC term is "
        "the same at every depth. The gap is the mean ± standard deviation over the seeds."
    )


def _moments(columns: dict[str, np.ndarray]) -> tuple[Figure, str]:
    figure, (by_depth, by_size) = panels(2, 2, width=4.2)
    by_size.sharey(by_depth)
    is_gnn, lines = columns["network"] == "gnn", {}

    def draw(panel: Axes, key: str, chosen: np.ndarray, number: int, style: str) -> object:
        rows = np.flatnonzero(chosen)[np.argsort(columns[key][chosen])]
        errors = columns["error"][rows]
        spread = errors - columns["least"][rows], columns["most"][rows] - errors
        x = columns[key][rows].astype(int)
        return panel.errorbar(x, errors, spread, linestyle=style, **series_look(number))

    largest = columns["graphs"].max()
    for number, order in enumerate(np.unique(columns["order"])):
        own = columns["order"] == order
        draw(by_depth, "blocks", own & is_gnn & (columns["graphs"] == largest), number, "-")
        deep_enough = own & (columns["blocks"] == order)
        lines[f"order {order}, GNN"] = draw(by_size, "graphs", deep_enough, number, "-")
        lines[f"order {order}, dense"] = draw(by_size, "graphs", own & ~is_gnn, number, "--")
    by_depth.set(title=f"On {largest:,} training graphs", xlabel="blocks", yscale="log")
    by_depth.set(ylabel="test error, 1 - R²")
    by_size.set(title="With as many blocks as the order", xlabel="training graphs", xscale="log")
    _tick_each(by_depth, columns["blocks"][is_gnn])
    _tick_each(by_size, columns["graphs"])
    add_legend(figure, lines, across=len(lines) // 2)
    return figure, "Each node's walks of each length. The median and the range over the seeds."


def _tick_each(panel: Axes, values: np.ndarray) -> None:
    ticks = sorted(set(values.tolist()))
    panel.set_xticks(ticks, list(map(str, ticks)))
    panel.set_xticks([], minor=True)
