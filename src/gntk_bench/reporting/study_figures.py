"""The report's figures of the width and theory studies."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from gntk_bench.reporting.figures import Plot, panels
from gntk_bench.reporting.looks import look
from gntk_bench.reporting.names import dataset_name
from gntk_bench.reporting.summary import study_subject
from gntk_bench.results import StudyResult


def study_plots(results: Sequence[StudyResult]) -> Iterator[Plot]:
    drawers = {"width": _width, "theory": _theory}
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
    panel.set_xticks(widths, list(map(str, widths)))
    panel.set_xticks([], minor=True)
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
