import csv
import re

import pytest

from gntk_bench.app.tracking.store import Store
from gntk_bench.reporting.verdict import verdicts
from gntk_bench.results import result_from


def table(folder, name):
    with (folder / f"tables/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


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

    (verdict,) = verdicts(list(map(result_from, sweep.results))).values()
    assert f"Verdict on motifs: {verdict}" in sweep.out
    opening = re.sub("<[^>]+>", " ", page[: page.index("<table>")])
    assert verdict in " ".join(opening.split())

    by_name = {"{method} {arch}".format(**r["params"]): r for r in sweep.results}
    for row in table(folder, "scores-1"):
        score = 100 * by_name[row["model"]]["metrics"]["accuracy"]
        assert row["motifs, accuracy"].startswith(f"{score:.1f}")
    candidates = {row["model"]: int(row["candidates"]) for row in table(folder, "budgets")}
    assert candidates == {name: 6 if "gntk" in name else 2 for name in by_name}
    pairs = [(row["model"], row["against"]) for row in table(folder, "matched")]
    assert sorted(pairs) == [(f"gntk {arch}", f"gnn {arch}") for arch in ("gcn", "gin", "jk")]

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


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((), "no experiment"), (("--uri", "sqlite:///absent.db"), "absent.db")],
)
def test_a_report_of_nothing_is_one_line(command, arguments, words):
    command("report", *arguments).assert_one_line_error(words)
