"""Methods and studies, where the command line is the point."""

from gntk_bench.data.pairs import PAIRS
from tests.app.conftest import SMALL


def test_a_method_that_reads_no_architecture_runs_once_for_all(command):
    done = command("-m", "arch=gin,gcn", "method=wl", *SMALL)
    assert [result["reused"] for result in done.results] == [False, True]
    assert len(done.runs) == 2  # the sweep's and one job's


def test_saving_a_study_is_refused_before_any_work(command):
    done = command("study=expressivity", "save_model=true", *SMALL)
    done.assert_one_line_error("save_model=false")
    assert not done.results


def test_the_expressivity_study_gives_the_primers_verdicts(command):
    command("experiment=expressivity", "arch=gin", "method=gntk,gnn,sage_max,second_order,awl")
    done = command("experiment=expressivity", "arch=gcn", "method=gntk,gnn")
    gntk, gin, maximum, second_order, walks, mean_gntk, mean = (r["rows"][0] for r in done.results)
    names = list(PAIRS)
    assert gntk["fails_on"] == gin["fails_on"] == "; ".join(names[3:])
    assert mean_gntk["fails_on"] == mean["fails_on"] == "; ".join([names[0], *names[2:]])
    assert maximum["fails_on"] == "; ".join(names)
    assert (second_order["fails_on"], second_order["beyond_wl1"]) == ("rook, Shrikhande", 3)
    assert (gin["wl1"], gin["folklore_wl2"], second_order["copies_split"]) == (4, 1, 0)
    assert walks["copies_split"] == 2 * len(names)
    assert done.runs[-1].data.metrics["together"] == mean["together"] == 6


def test_theorem_4_1s_term_is_logged_for_binary_kernel_runs_alone(command, monkeypatch, shared):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    assert command(*SMALL).results[0]["bound"] is None  # three classes
    done = command("dataset=mutag", "subsample=40", "protocol.folds=2")
    assert done.runs[-1].data.metrics["bound.term"] == done.results[-1]["bound"]["term"] > 0
    assert len(done.results[-1]["data"]["subsample"]) == done.results[-1]["data"]["graphs"] == 40
