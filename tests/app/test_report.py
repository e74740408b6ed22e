import csv
import re
from copy import deepcopy
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

from gntk_bench.app.tracking.store import Store
from gntk_bench.devices import cpu_name
from gntk_bench.reporting import details, figures, runs, scores
from gntk_bench.reporting.report import write_report
from gntk_bench.reporting.summary import flatten
from gntk_bench.results import result_from

HOSTILE = r"=cmd|<script>&_$\frac{$ 100% [x]"


def table(folder, name):
    with (folder / f"tables/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def pair(sweep):
    """gin's network and kernel, free to be edited."""
    return deepcopy(sweep.results[:2])


def name_runs(results):
    return runs.name_runs(list(map(result_from, results)))


def matched(results):
    found = next(scores.paired_tables(name_runs(results)))
    return [dict(zip(found.header, row, strict=True)) for row in found.rows]


def edit(result, key, value):
    *path, last = key.split(".")
    assert key in flatten(result)
    for step in path:
        result = result[step]
    result[last] = value


def test_the_report_is_one_page_with_every_table_and_figure_as_files(sweep, command, tmp_path):
    done = command("report", "--uri", f"sqlite:///{sweep.folder}/mlflow.db")
    assert done.status == 0, done.err
    folder = tmp_path / "report"
    page = (folder / "index.html").read_text()
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^#][^"]*)', page)} == {"data:"}
    for kind, suffixes in (("tables", ".csv .md .tex"), ("figures", ".pdf .png")):
        stems = {path.stem for path in (folder / kind).iterdir()}
        assert len(list((folder / kind).iterdir())) == len(stems) * len(suffixes.split()) > 0
        assert all(f'id="{stem}"' in page for stem in stems)
    assert "± standard deviation over the folds" in page

    by_name = {"{method} {arch}".format(**r["params"]): r for r in sweep.results}
    for row in table(folder, "scores-1"):
        assert row["motifs"].startswith(f"{100 * by_name[row['model']]['metrics']['accuracy']:.1f}")
    candidates = {row["model"]: int(row["candidates"]) for row in table(folder, "budgets")}
    assert candidates == {name: 26 if "gntk" in name else 2 for name in by_name}
    pairs = [(row["A"], row["B"]) for row in table(folder, "matched")]
    assert pairs == [(f"gntk {arch}", f"gnn {arch}") for arch in ("gcn", "gin", "jk")]

    command(
        "report",
        "--uri",
        f"sqlite:///{sweep.folder}/mlflow.db",
        "--filter",
        "params.method = 'gnn'",
    )
    assert len(table(folder, "runs")) == 3
    assert not (folder / "tables/matched.csv").exists()


def test_a_sweep_attaches_its_report_to_its_parent_run(sweep):
    client = Store.open(None, "gntk-bench", sweep.folder).client
    attached = client.list_artifacts(sweep.runs[0].info.run_id, "report")
    assert {"report/index.html", "report/tables", "report/figures"} <= {a.path for a in attached}


def test_the_interval_is_nadeau_and_bengios(pair):
    for result, values in zip(pair, ([0.5, 0.6, 0.7], [0.6, 0.9, 0.9]), strict=True):
        for fold, value in zip(result["folds"], values, strict=True):
            fold["metrics"]["accuracy"] = value
    (row,) = matched(pair)
    error = 10 * np.sqrt(1 / 3 + 15 / 30)
    margin = stats.t(2).ppf(0.975) * error
    assert [row[key] for key in ("A less B", "low", "high")] == [
        f"{value:+.1f}" for value in (20, 20 - margin, 20 + margin)
    ]
    assert float(row["p, Holm"]) == pytest.approx(2 * stats.t(2).sf(20 / error), abs=0.005)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("data.fingerprint", "other"),
        ("data.splits_fingerprint", "other"),
        ("params.protocol", "paper"),
        ("config.protocol.inner_folds", 5),
        ("config.task.class_weight", "balanced"),
        ("config.arch.blocks", 1),
    ],
)
def test_runs_that_differ_are_never_paired(pair, key, value):
    assert len(matched(pair)) == 1
    edit(pair[0], key, value)
    assert matched(pair) == []


@pytest.mark.parametrize(
    ("key", "value", "caveat"),
    [
        ("provenance.hardware", "H100", "different hardware"),
        ("provenance.threads", 99, "different hardware"),
        ("provenance.other_machines", [{"hardware": "Xeon", "threads": 1}], "different hardware"),
        ("cache.used", True, "cached"),
    ],
)
def test_times_that_do_not_compare_say_so(pair, key, value, caveat):
    assert matched(pair)[0]["caveats"] == ""
    edit(pair[1], key, value)
    assert caveat in matched(pair)[0]["caveats"]


def test_cpus_of_one_name_and_two_generations_are_different_hardware(pair):
    for result, family in zip(pair, (25, 26), strict=True):
        cpuinfo = f"cpu family\t: {family}\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n\n"
        edit(result, "provenance.hardware", cpu_name(cpuinfo))
    assert "different hardware" in matched(pair)[0]["caveats"]
    assert cpu_name("model name\t: ARMv8\n") == "ARMv8"
    assert cpu_name("BogoMIPS\t: 50.00\n") is None


def test_the_stage_figure_shows_long_names_whole(pair):
    for result in pair:
        edit(result, "params.arch", "a long name " * 10 + "that ends here")
    panel = next(figures.time_by_stage(name_runs(pair))).figure.axes[0]
    labels = [" ".join(label.get_text().split()) for label in panel.get_yticklabels()]
    assert [label.endswith("that ends here") for label in labels] == [True, True]


def test_runs_of_one_model_are_named_by_what_differs(pair):
    longer, recoded = deepcopy(pair[0]), deepcopy(pair[0])
    for key in ("config.recipe.epochs", "config.recipe.halve_every", "config.trainer.max_epochs"):
        edit(longer, key, 9)
    names = [run.model for run in name_runs([*pair, longer])]
    assert names == ["gnn gin recipe.epochs=2", "gntk gin", "gnn gin recipe.epochs=9"]
    recoded["job"] = "0" * 16 + "-" + "0" * 16
    assert len({run.model for run in name_runs([pair[0], recoded])}) == 2


def test_a_gap_is_between_runs_of_the_same_model_alone(pair):
    fair, optimistic, other = (deepcopy(pair[1]) for _ in range(3))
    for result in (optimistic, other):
        result["selected_on_test"], result["params"]["protocol"] = True, "paper"
        edit(result, "config.classifier.count", 120)
    edit(other, "config.arch.blocks", 1)
    assert len(scores.gap_table(name_runs([fair, optimistic, other])).rows) == 1
    assert scores.gap_table(name_runs([fair, other])).rows == []
    assert len({run.model for run in name_runs([fair, optimistic])}) == 1
    assert len({run.model for run in name_runs([fair, other])}) == 2


def test_published_numbers_have_their_own_column_and_only_for_the_papers_data(pair):
    assert next(scores.score_tables(name_runs(pair))).header == ["model", "motifs"]
    for result in pair:
        result["params"]["dataset"] = "ptc"
        result["config"]["dataset"] = {"_target_": "catalogue.PaperSource", "name": "PTC"}
    found = next(scores.score_tables(name_runs(pair)))
    assert found.header == ["model", "ptc", "ptc, published"]
    assert [row[2] for row in found.rows] == ["64.6 ± 7.0", "67.9 ± 6.9"]


def test_a_cached_kernels_cost_counts_in_the_total(pair):
    pair[1]["cache"] |= {"used": True, "original_seconds": 1000.0}
    found = details.time_table(name_runs(pair))
    assert float(found.rows[1][found.header.index("total")]) > 1000


class Texts(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.add(text)


def test_a_users_names_stay_text_in_every_format(pair, tmp_path):
    for result in pair:
        result["params"]["dataset"] = HOSTILE
    pair[0]["entry"] = HOSTILE
    page = Texts(write_report(list(map(result_from, pair)), tmp_path).read_text())
    assert HOSTILE in page.texts
    assert "script" not in page.tags
    assert table(tmp_path, "scores-1")[0]["model"] == f"'{HOSTILE}"
    latex = (
        r"=cmd\textbar{}\textless{}script\textgreater{}\&\_\$\textbackslash{}frac\{\$ 100\% {[}x{]}"
    )
    assert latex in (tmp_path / "tables/scores-1.tex").read_text()
    markdown = r"=cmd\|\<script\>\&\_\$\\frac{\$ 100% \[x\]"
    assert markdown in (tmp_path / "tables/scores-1.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((), "no experiment"), (("--uri", "sqlite:///absent.db"), "absent.db")],
)
def test_a_report_of_nothing_is_one_line(command, arguments, words):
    command("report", *arguments).assert_one_line_error(words)
