"""The report's figures of scores and times. Users' text is never parsed as mathematics."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gntk_bench.reporting.contest import Contest
from gntk_bench.reporting.grouping import group, seed_of
from gntk_bench.reporting.looks import look
from gntk_bench.reporting.run import Run, seconds_text
from gntk_bench.reporting.settings import configuration, metric_name, noun, phrase
from gntk_bench.reporting.summary import spread_note

_ROWS_A_FIGURE = 45
_LABEL_COLUMNS = 70
_ABLATED = ("blocks", "jumping_knowledge", "mlp_layers")
_FILLS = ("full", "none", "left", "bottom", "right", "top")
_OWN_STAGES = ("cached", "kernel", "select", "fit", "predict")
_TIME_TICKS = {0.01: "0.01 s", 0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min"}
_TIME_TICKS |= {3600: "1 h", 36_000: "10 h", 360_000: "100 h"}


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


def score_and_time(contests: Sequence[Contest]) -> Iterator[Plot]:
    """A row for each run, with its score on the left and its time on the right."""
    pages: list[list[Contest]] = []
    for contest in contests:
        if not pages or sum(len(c.runs) + 3 for c in (*pages[-1], contest)) > _ROWS_A_FIGURE:
            pages.append([])
        pages[-1].append(contest)
    for number, page in enumerate(pages, start=1):
        runs = [run for contest in page for run in contest.runs]
        names = [_wrapped([run.model for run in contest.runs], 40) for contest in page]
        heights = [float(lines.sum()) + 0.4 for _, _, lines in names]
        size = 10, 0.26 * sum(heights) + 0.9 * len(page)
        figure = Figure(figsize=size, layout="constrained")
        gaps = {"hspace": 0.15 / size[1] * len(page), "wspace": 0.05}
        axes = figure.subplots(
            len(page), 2, squeeze=False, sharey="row", height_ratios=heights, gridspec_kw=gaps
        )
        for (left, right), contest, (labels, places, lines) in zip(axes, page, names, strict=True):
            _draw_scores(left, contest, places)
            _draw_times(right, contest, places, among=runs)
            left.set_yticks(places, labels, parse_math=False)
            left.set_ylim(lines.sum() + 0.2, -0.2)
            for panel in (left, right):
                panel.spines[["top", "right", "left"]].set_visible(False)
                panel.tick_params(axis="y", length=0, pad=10)
                panel.grid(axis="x", color="0.9")
        caption = f"{spread_note(runs)} Times leave out loading and compiling."
        if any(run.cached for run in runs):
            caption += " A cached kernel's time is what it first cost."
        name = "score-against-time" + f"-{number}" * (number > 1)
        yield Plot(name, "Score and time", caption, figure)


def _draw_scores(panel: Axes, contest: Contest, places: np.ndarray) -> None:
    leader = contest.leader
    top = 100 if leader.has_classes else np.inf
    for run, place in zip(contest.runs, places, strict=True):
        style = look(run.method)
        ends = np.clip([run.score - run.deviation, run.score + run.deviation], 0, top)
        panel.plot(ends, [place] * 2, color=style["color"], lw=1.2)
        panel.plot(run.score, place, ms=8, clip_on=False, zorder=3, **style)
    low, high = panel.get_xlim()
    panel.set_xlim(max(low, 0), min(high, top))
    unit = "in percent" if leader.has_classes else "lower is better"
    panel.set_xlabel(f"{metric_name(leader.result.metric)}, {unit}")
    title = textwrap.fill(contest.name.title, _LABEL_COLUMNS)
    panel.set_title(title, loc="left", fontsize=11, weight="bold", parse_math=False)


def _draw_times(panel: Axes, contest: Contest, places: np.ndarray, among: list[Run]) -> None:
    """The axis runs from one round time to another, and is the same for all that are `among`."""
    ticks = np.array(list(_TIME_TICKS))
    times = np.clip([run.seconds for run in among], ticks[0], ticks[-1] / 2)
    shown = ticks[(ticks >= ticks[ticks <= times.min()][-1])]
    shown = shown[shown <= ticks[ticks >= 2 * times.max()][0]]
    for run, place in zip(contest.runs, places, strict=True):
        seconds = np.clip(run.seconds, times.min(), times.max())
        panel.plot(seconds, place, ms=8, clip_on=False, zorder=3, **look(run.method))
        text = f"{seconds_text(run.seconds)} s" + ", cached" * run.cached
        panel.annotate(text, (seconds, place), (9, 0), textcoords="offset points", va="center")
    mixed = len({machine for run in contest.runs for machine in run.machines}) > 1
    label = "time, on a log scale" + ", from different hardware" * mixed
    panel.set(xscale="log", xlim=(shown[0], shown[-1]), xlabel=label)
    panel.set_xticks(shown, [_TIME_TICKS[tick] for tick in shown])
    panel.set_xticks([], minor=True)


def _wrapped(names: list[str], columns: int) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Rows' labels, where the middle of each lies, and how many lines each takes."""
    labels = [textwrap.fill(name, columns) for name in names]
    lines = np.array([label.count("\n") + 1 for label in labels])
    return labels, lines.cumsum() - lines / 2, lines


def time_by_stage(runs: Sequence[Run]) -> Iterator[Plot]:
    mixed = len({machine for run in runs for machine in run.machines}) > 1
    caption = "Each stage's share of the method's own time, which is on the right."
    caption += " These times are from different hardware; see the table." * mixed
    # Greys, since a colour stands for a method.
    shades = colormaps["Greys"](np.linspace(0.15, 0.95, len(_OWN_STAGES)))
    for number, start in enumerate(range(0, len(runs), _ROWS_A_FIGURE), start=1):
        some = runs[start : start + _ROWS_A_FIGURE]
        names = [f"{run.name.title}: {run.model}" for run in some]
        labels, places, lines = _wrapped(names, _LABEL_COLUMNS)
        figure = Figure(figsize=(10, 1.1 + 0.22 * lines.sum()), layout="constrained")
        panel, left, bars = figure.subplots(), np.zeros(len(some)), {}
        for stage, shade in zip(_OWN_STAGES, shades, strict=True):
            shares = [100 * run.stages[stage] / (run.seconds or 1) for run in some]
            if any(shares):
                bars[stage] = panel.barh(places, shares, left=left, color=shade, ec="white")
                left += shares
        panel.set_yticks(places, labels, fontsize=8, parse_math=False)
        totals = [f"{seconds_text(run.seconds)} s" for run in some]
        panel.secondary_yaxis("right").set_yticks(places, totals, fontsize=8)
        panel.set(xlim=(0, 100), ylim=(lines.sum(), 0), xlabel="percent of the time")
        add_legend(figure, bars, across=len(_OWN_STAGES))
        yield Plot(f"time-by-stage-{number}", "Where the time goes", caption, figure)


def ablations(runs: Sequence[Run]) -> Iterator[Plot]:
    """Du et al.'s Figures 2 and 3, for each run that searched those fields and the rule."""
    fields = {*_ABLATED, "aggregate"}
    searched = [run for run in runs if any(fields <= f.keys() for f in run.result.families)]
    for number, run in enumerate(searched, start=1):
        best, families = max if run.has_classes else min, run.result.families
        alike = group((f for f in families if f["score"] is not None), configuration).values()
        dots = [best(scalings, key=lambda family: family["score"]) for scalings in alike]
        rules = group(dots, lambda dot: phrase("aggregate", dot["aggregate"]))
        figure, marks = Figure(figsize=(10, 3.4), layout="constrained"), {}
        axes = figure.subplots(1, 3, sharey=True, width_ratios=(5, 2, 3))
        for panel, field in zip(axes, _ABLATED, strict=True):
            values = sorted({dot[field] for dot in dots})
            for k, (rule, fill) in enumerate(zip(rules, cycle(_FILLS), strict=False)):
                shift = 0.5 * ((k + 0.5) / len(rules) - 0.5)
                x = [values.index(dot[field]) + shift for dot in rules[rule]]
                y = [run.unit * dot["score"] for dot in rules[rule]]
                (marks[rule],) = panel.plot(x, y, ls="", ms=5, fillstyle=fill, **look(run.method))
            ticks = [("no", "yes")[v] if isinstance(v, bool) else str(v) for v in values]
            panel.set_xticks(range(len(values)), ticks)
            panel.set(xlabel=noun(field), xlim=(-0.5, len(values) - 0.5))
            panel.spines[["top", "right"]].set_visible(False)
        kind = "test" if run.result.selected_on_test else "inner validation"
        axes[0].set_ylabel(f"{kind} {metric_name(run.result.metric)}")
        figure.suptitle(f"{run.name.title}: {run.model}", fontsize=10, parse_math=False)
        add_legend(figure, marks)
        caption = (
            f"Each dot is one architecture, at the scaling and step with the best {kind} score"
        )
        caption += f", under seed {seed_of(run.result)}." if len(run.results) > 1 else "."
        if run.result.dropped:
            caption += (
                " Racing dropped some, and scored the others only in the folds that kept them: "
                "protocol.race=false scores them all alike."
            )
        yield Plot(f"architectures-{number}", f"Architectures on {run.name.title}", caption, figure)
