"""The report's figures of scores and times. Users' text is never parsed as mathematics."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gntk_bench.reporting.details import stages_of
from gntk_bench.reporting.runs import Run, group

COLOURS = colormaps["tab10"].colors  # type: ignore[attr-defined]
_BARS_A_FIGURE = 45
_LABEL_COLUMNS = 70
_ABLATED = ("blocks", "jumping_knowledge", "mlp_layers")


@dataclass(frozen=True)
class Plot:
    """`name` is its files' stem, and so is never a user's text."""

    name: str
    title: str
    caption: str
    figure: Figure


def panels(count: int, across: int, width: float = 3.4) -> tuple[Figure, list[Axes]]:
    across = min(across, count)
    down = -(-count // across)
    figure = Figure(figsize=(max(across * width, 6), down * 3 + 0.8), layout="constrained")
    axes = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def add_legend(figure: Figure, handles: Mapping[str, Any], across: int = 4) -> None:
    legend = figure.legend(
        handles.values(),
        [""] * len(handles),
        loc="outside lower center",
        ncols=across,
        frameon=False,
    )
    for text, label in zip(legend.get_texts(), handles, strict=True):
        text.set(text=label, parse_math=False)  # given directly, a leading _ would drop it


def score_against_time(runs: Sequence[Run]) -> Plot:
    models = sorted({run.model for run in runs})
    looks = dict(zip(models, cycle(product("osD^v", COLOURS)), strict=False))
    comparable = group(runs, lambda run: (run.protocol, run.data))
    figure, axes = panels(len(comparable), 4)
    for panel, ((protocol, data), rivals) in zip(axes, comparable.items(), strict=True):
        for run in rivals:
            marker, colour = looks[run.model]
            spread = run.unit * run.result.score_std
            face = "white" if run.cached else colour
            seconds = max(run.seconds, 0.01)
            panel.errorbar(seconds, run.score, spread, fmt=marker, color=colour, mfc=face, lw=0.8)
        mixed = len({machine for run in rivals for machine in run.machines}) > 1
        title = f"{data}, {protocol}" + "\n(times from different hardware)" * mixed
        panel.set_title(title, fontsize=10, parse_math=False)
        times = [max(run.seconds, 0.01) for run in rivals]
        limits = min(times) / 4, max(times) * 4
        panel.set(xscale="log", xlim=limits, xlabel="seconds", ylabel=rivals[0].result.metric)
    marks = {model: Line2D([], [], marker=m, color=c, ls="") for model, (m, c) in looks.items()}
    add_legend(figure, marks, across=max(2, min(4, len(axes) + 1)))
    caption = (
        "Bars are standard deviations over the folds. A hollow mark's kernel came from the cache, "
        "and its time includes what that first cost."
    )
    return Plot("score-against-time", "Score against time", caption, figure)


def time_by_stage(runs: Sequence[Run]) -> Iterator[Plot]:
    mixed = len({machine for run in runs for machine in run.machines}) > 1
    caption = "Each stage's share of the total, which is on the right."
    caption += " These times are from different hardware; see the table." * mixed
    for number, start in enumerate(range(0, len(runs), _BARS_A_FIGURE), start=1):
        some = runs[start : start + _BARS_A_FIGURE]
        names = [f"{run.data}, {run.protocol}: {run.model}" for run in some]
        names = [textwrap.fill(name, _LABEL_COLUMNS) for name in names]
        lines = np.array([name.count("\n") + 1 for name in names])
        places = lines.cumsum() - lines / 2
        figure = Figure(figsize=(10, 1.3 + 0.22 * lines.sum()), layout="constrained")
        panel, left, bars = figure.subplots(), np.zeros(len(some)), {}
        for stage, colour in zip(stages_of(some[0]), COLOURS, strict=False):
            shares = [100 * stages_of(run)[stage] / (run.seconds or 1) for run in some]
            bars[stage] = panel.barh(places, shares, left=left, color=colour)
            left += shares
        panel.set_yticks(places, names, fontsize=8, parse_math=False)
        totals = [f"{run.seconds:,.1f} s" for run in some]
        panel.secondary_yaxis("right").set_yticks(places, totals, fontsize=8)
        panel.set(xlim=(0, 100), ylim=(lines.sum(), 0), xlabel="percent of the time")
        add_legend(figure, bars, across=7)
        yield Plot(f"time-by-stage-{number}", "Where the time goes", caption, figure)


def ablations(runs: Sequence[Run]) -> Iterator[Plot]:
    """Du et al.'s Figures 2 and 3, for each run that searched those fields and the rule."""
    searched = [run for run in runs if {*_ABLATED, "aggregate"} <= run.result.families[0].keys()]
    for number, run in enumerate(searched, start=1):
        best = max if run.unit == 100 else min
        alike = group(
            (f for f in run.result.families if f["score"] is not None), _architecture
        ).values()
        dots = [best(scalings, key=lambda family: family["score"]) for scalings in alike]
        rules = group(dots, lambda dot: str(dot["aggregate"]))
        figure, marks = Figure(figsize=(10, 3.4), layout="constrained"), {}
        axes = figure.subplots(1, 3, sharey=True, width_ratios=(5, 2, 3))
        for panel, field in zip(axes, _ABLATED, strict=True):
            values = sorted({dot[field] for dot in dots})
            for k, (rule, colour) in enumerate(zip(rules, cycle(COLOURS), strict=False)):
                shift = 0.4 * ((k + 0.5) / len(rules) - 0.5)
                x = [values.index(dot[field]) + shift for dot in rules[rule]]
                y = [run.unit * dot["score"] for dot in rules[rule]]
                marks[f"aggregate={rule}"] = panel.scatter(x, y, 12, [colour], alpha=0.7)
            panel.set_xticks(range(len(values)), list(map(str, values)))
            panel.set(xlabel=field, xlim=(-0.5, len(values) - 0.5))
            panel.spines[["top", "right"]].set_visible(False)
        kind = "test" if run.result.selected_on_test else "inner validation"
        axes[0].set_ylabel(f"{kind} {run.result.metric}")
        figure.suptitle(f"{run.data}, {run.protocol}: {run.model}", fontsize=10, parse_math=False)
        add_legend(figure, marks)
        caption = (
            f"Each dot is one architecture, at the scaling and step with the best {kind} score."
        )
        yield Plot(f"architectures-{number}", f"Architectures on {run.data}", caption, figure)


def _architecture(family: dict) -> str:
    return str({key: value for key, value in family.items() if key not in ("scaling", "score")})
