import csv
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from gntk_bench.comparison.settings import options_of
from gntk_bench.devices import cpu_name
from gntk_bench.reporting import details, figures, scores
from gntk_bench.reporting.contest import contests
from gntk_bench.reporting.looks import look
from gntk_bench.reporting.published import published
from gntk_bench.reporting.report import write_report
from gntk_bench.results import CacheUse
from tests.reporting.made import made

HOSTILE = r"=cmd|<script>&_$\frac{$ 100% [x]"


def rows(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def runs(*results):
    return [run for contest in contests(results) for run in contest.runs]


def matched(*results):
    return rows(scores.matched_table(contests(results)))


def machine(hardware="a CPU", threads=1, **more):
    return {"provenance": {"device": "cpu", "hardware": hardware, "threads": threads, **more}}


def test_the_best_score_and_its_ties_are_marked_in_markdown_and_latex():
    results = made("gntk", 0.9), made("gnn", 0.89), made("wl", 0.55)
    (table,) = scores.score_tables(contests(results))
    tied, best, behind = (row[1] for row in table.rows)
    assert all(f" {cell} |" in table.markdown() for cell in (f"**{best}**", f"*{tied}*", behind))
    cells = (rf"\textbf{{{best}}}", rf"\textit{{{tied}}}", behind)
    assert all(f"& {cell} ".replace("±", r"$\pm$") in table.latex() for cell in cells)
    assert f",{best}," in table.csv()


def test_a_paired_row_reads_from_the_kernels_side():
    (row,) = matched(made("gnn", 0.9), made("gntk", 0.6, seconds=3))
    assert (row["model"], row["against"], row["difference"]) == ("gntk gin", "gnn gin", "-30.0")
    assert float(row["interval from"]) < -30 < float(row["interval to"]) < 0
    assert (row["the model is"], row["speed"]) == ("worse", "3.0 times as slow")
    assert row["caveats"] == ""
    assert matched(made("gnn", 0.9), made("gntk", 0.6, settings={"arch.blocks": 1})) == []


@pytest.mark.parametrize(
    ("fields", "caveat"),
    [
        (machine("H100"), "different hardware"),
        (machine(threads=99), "different hardware"),
        (machine(other_machines=[{"hardware": "Xeon", "threads": 1}]), "different hardware"),
        ({"cache": CacheUse(used=True, original_seconds=1, entries=[])}, "cached"),
    ],
)
def test_times_that_do_not_compare_say_so(fields, caveat):
    assert caveat in matched(made("gnn", 0.9), made("gntk", 0.9, **fields))[0]["caveats"]


def test_cpus_of_one_name_and_two_generations_are_different_hardware():
    older, newer = (
        machine(cpu_name(f"cpu family\t: {family}\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n\n"))
        for family in (25, 26)
    )
    (row,) = matched(made("gnn", 0.9, **older), made("gntk", 0.9, **newer))
    assert "different hardware" in row["caveats"]
    assert cpu_name("model name\t: ARMv8\n") == "ARMv8"
    assert cpu_name("BogoMIPS\t: 50.00\n") is None


def test_a_gap_is_between_runs_of_the_same_model_alone():
    fair, paper = made("gntk", 0.8), {"protocol": "paper"}
    optimistic = made("gntk", 0.9, params=paper, settings=paper)
    other = made("gntk", 0.9, params=paper, settings=paper | {"arch.blocks": 1})
    (row,) = rows(scores.gap_table(contests([fair, optimistic, other])))
    assert row["gap"] == "+10.0"
    assert scores.gap_table(contests([fair, other])).rows == []
    assert len({run.model for run in runs(fair, optimistic)}) == 1
    assert len({run.model for run in runs(fair, other)}) == 2


APPENDIX_B = {"arch": "jk", "arch.blocks": 9}


@pytest.mark.parametrize(
    ("method", "settings", "figure"),
    [
        ("gntk", {"search": "paper"}, "67.9 ± 6.9"),
        ("gntk", APPENDIX_B, "67.9"),
        ("gnn", {"recipe": "paper"}, "64.6 ± 7.0"),
        ("gnn", {"recipe": "paper", "arch": "gcn"}, "64.2 ± 4.3"),
        ("wl", {}, "59.9 ± 4.3"),
        ("gntk", {}, ""),
        ("gntk", {"search": "quick"}, ""),
        ("gntk", APPENDIX_B | {"classifier": "ridge"}, ""),
        ("gnn", {"recipe": "short"}, ""),
        ("gnn", {"recipe": "paper", "trainer.max_epochs": 3}, ""),
        ("gnn", {"recipe": "paper", "arch.blocks": 2}, ""),
        ("wl", {"dataset.features": "degrees"}, ""),
        ("wl", {"dataset": "motifs"}, ""),
    ],
)
def test_a_published_figure_stands_only_beside_what_it_measured(method, settings, figure):
    settings, params = {"dataset": "ptc"} | settings, {"protocol": "paper"}
    result = made(method, 0.6, settings=settings, params=params, splits="published")
    assert published(result) == figure
    assert published(replace(result, selected_on_test=False)) == ""
    assert published(replace(result, data=replace(result.data, splits="stratified"))) == ""
    (table,) = scores.score_tables(contests([result]))
    assert table.without_empty_columns().rows[0][2:] == [figure] * bool(figure)


def test_a_budget_is_the_limit_that_held():
    settings = {"recipe": "short", "trainer.max_epochs": 3}
    (row,) = rows(details.budget_table(runs(made("gnn", 0.9, settings=settings))))
    assert row["training allowed"] == "3 epochs of 20 steps"


def test_a_blends_weights_are_averaged_over_its_folds():
    blend = made("blend", 0.9)
    for k, fold in enumerate(blend.folds):
        fold.choice["weights"] = {"wl": float(k < 2), "deep": float(k >= 2), "idle": 0.0}
    found = [row[3:] for row in details.blend_table(runs(blend, made("wl", 0.8))).rows]
    assert found == [["deep", "0.800", "8/10"], ["wl", "0.200", "2/10"]]


def test_a_cached_kernel_counts_and_compiling_is_tabled_but_never_plotted():
    kernel = made("gntk", 0.9, cache=CacheUse(used=True, original_seconds=4.0, entries=[]))
    kernel.seconds.update(compile=500.0, total=501.0)
    (row,) = rows(details.time_table(runs(kernel)))
    assert (row["total"], row["method's own"]) == ("505.0", "5.0")
    times = next(figures.score_and_time(contests([kernel]))).figure.axes[1]
    assert times.lines[0].get_xdata() == [5.0]
    assert [label.get_text() for label in times.get_xticklabels()] == ["1 s", "10 s"]
    bars = next(figures.time_by_stage(runs(kernel))).figure.axes[0].patches
    assert [bar.get_width() for bar in bars] == [80, 20]


def test_a_method_looks_the_same_in_every_panel_and_like_no_other():
    results = [made("gnn", 0.99), made("gntk", 0.8), made("gntk", 0.9, params={"dataset": "x"})]
    axes = next(figures.score_and_time(contests(results))).figure.axes
    marks = [line for panel in axes for line in panel.lines if line.get_marker() != "None"]
    found = [{"color": line.get_color(), "marker": line.get_marker()} for line in marks]
    assert found == list(map(look, ["gnn", "gntk"] * 2 + ["gntk"] * 2))
    assert np.max(axes[0].lines[0].get_xdata()) == 100  # the bar stops at the metric's end

    usual = ("gnn", "gntk", "twin", "blend", "wl_oa", "wl", "constant", "morgan", "morgan_forest")
    assert len({look(method)["color"] for method in usual}) == len(usual)
    packaged = {*usual, *options_of("method")}
    assert len({str(look(method)) for method in packaged}) == len(packaged)


def test_the_stage_figure_shows_long_names_whole():
    result = made("gnn", 0.9, params={"arch": "a long name " * 10 + "that ends here"})
    (label,) = next(figures.time_by_stage(runs(result))).figure.axes[0].get_yticklabels()
    assert " ".join(label.get_text().split()).endswith("that ends here")


class Texts(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_a_users_names_stay_text_in_every_format(tmp_path):
    params = {"dataset": HOSTILE}
    results = [made("gnn", 0.9, params=params, entry=HOSTILE), made("gntk", 0.6, params=params)]
    page = Texts(write_report(results, tmp_path).read_text())
    assert {HOSTILE, f"{HOSTILE} leads."} <= set(page.texts)
    assert "script" not in page.tags
    with (tmp_path / "tables/scores-1.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["model"] == f"'{HOSTILE}"
    latex = (
        r"=cmd\textbar{}\textless{}script\textgreater{}\&\_\$\textbackslash{}frac\{\$ 100\% {[}x{]}"
    )
    assert latex in (tmp_path / "tables/scores-1.tex").read_text()
    markdown = r"=cmd\|\<script\>\&\_\$\\frac{\$ 100% \[x\]"
    assert markdown in (tmp_path / "tables/scores-1.md").read_text()


def test_a_report_has_no_empty_section_and_counts_a_reused_job_once(tmp_path):
    result = made("wl", 0.9)
    page = write_report([result, replace(result, reused=True)], tmp_path).read_text()
    assert "From 1 finished job." in page
    assert "></td>" not in page
    tables = {path.stem for path in (tmp_path / "tables").iterdir()}
    assert tables == {"scores-1", "budgets", "times", "runs"}
