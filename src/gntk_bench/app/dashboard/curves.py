"""A network's learning curves, with each fold's chosen epoch. MLflow's charts mark no point."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gntk_bench.reporting.settings import metric_name
from gntk_bench.results import Result


def curves_figure(result: Result) -> Figure:
    """The held-out score comes first, since the epoch was chosen by it."""
    names = sorted(result.folds[0].curves, key=lambda name: not name.endswith(result.metric))
    figure = Figure(figsize=(2.4 * len(names), 1.9), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for fold in result.folds:
            curve = np.array(fold.curves[name], dtype=float)
            axes.plot(np.arange(1, len(curve) + 1), curve, color="#0072B2", alpha=0.5, linewidth=1)
            if 0 < (epoch := fold.choice.get("epoch", 0)) <= len(curve):
                axes.plot(epoch, curve[epoch - 1], "o", color="#D55E00", markersize=4, zorder=3)
        graphs, _, measure = name.partition("_")
        axes.set_title(f"{graphs} {metric_name(measure)}", fontsize=9)
        axes.set_xlabel("epoch", fontsize=8)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
