"""Each ready-made sweep, in miniature."""

import pytest
import yaml
from matplotlib.figure import Figure

from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.reporting.summary import flatten
from tests.app.test_report import table

TINY = "protocol.folds=2 protocol.grid_size=2 recipe.epochs=1 recipe.steps_per_epoch=2 subsample=24"
SHALLOW = "++search.blocks=[1]"
TWINS = "subsample=10 arch.blocks=1 study.widths=[4,64] study.steps=5 study.seeds=2"
# The sweep's overrides, its number of jobs, and a file that its report must have.
MINIATURES = {
    "fair": (f"{TINY} dataset=mutag", 10, "tables/matched.csv"),
    "table1": (f"{TINY} dataset=mutag entry=wl,gin", 4, "tables/gaps.csv"),
    "table1_reduced": (f"{TINY} dataset=ptc protocol=paper {SHALLOW}", 9, "tables/baselines.csv"),
    "appendix_b": (f"{TINY} dataset=mutag", 2, "tables/gaps.csv"),
    "appendix_b_reduced": (f"{TINY} dataset=imdb_multi protocol=paper", 1, "tables/scores-1.csv"),
    "ablation": (f"{TINY} dataset=imdb_binary", 1, "figures/architectures-1.png"),
    "ablation_reduced": (f"{TINY} dataset=nci1", 1, "figures/architectures-1.png"),
    "timing": (f"{TINY} {SHALLOW}", 4, "tables/matched.csv"),
    "timing_reduced": (f"{TINY} search=quick", 2, "tables/matched.csv"),
    "width": (TWINS, 2, "figures/width-2.png"),
    "width_reduced": (f"{TWINS} arch=kipf", 1, "figures/width-1.png"),
    "theory": ("study.sizes=[8,64] study.test_size=20", 1, "figures/theory-1.png"),
    "bounds": (
        "dataset=mutag study.train_size=20 study.blocks=[2,3] study.widths=[4] study.steps=2",
        1,
        "figures/bounds-1.png",
    ),
    "moments": (
        "dataset.graphs=12 study.orders=[2] study.blocks=[1,2] study.sizes=[2,8] study.test_size=4 "
        "study.steps=2 study.dense_steps=2",
        1,
        "figures/moments-1.png",
    ),
}
TESTED_ELSEWHERE = {"quickstart", "expressivity"}


def test_every_sweep_has_a_miniature_and_is_listed_with_its_cost():
    names = {path.stem for path in CONFIG_FOLDER.glob("experiment/*.yaml")}
    assert names == MINIATURES.keys() | TESTED_ELSEWHERE
    listing = (CONFIG_FOLDER.parent / "multirun/README.md").read_text()
    assert [name for name in names if f"`{name}`" not in listing] == []


@pytest.mark.reports
@pytest.mark.parametrize("name", MINIATURES)
def test_a_sweep_runs_in_miniature(command, monkeypatch, shared, tmp_path, name):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    overrides, jobs, file = MINIATURES[name]
    draw = Figure.savefig

    def draw_the_one_wanted(figure, path, **options):
        draw(figure, path, **options) if str(path).endswith(file) else path.touch()

    monkeypatch.setattr(Figure, "savefig", draw_the_one_wanted)
    done = command(f"experiment={name}", *overrides.split(), "hydra.sweep.dir=out")
    assert (done.status, len(done.results)) == (0, jobs), done.err
    assert (tmp_path / "out/report" / file).stat().st_size > 0
    if name == "theory":
        for row in table(tmp_path / "out/report", "study-1"):
            assert 0 < float(row["norm"]) <= float(row["norm_bound"]) / 2**0.5
            assert 0 < float(row["trace"]) <= float(row["trace_bound"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("experiment=table1 entry=gin dataset=collab", {"arch.pool": "mean", "recipe.epochs": 350}),
        (
            "experiment=table1_reduced entry=gin dataset=ptc",
            {"arch.pool": "sum", "recipe.epochs": 20},
        ),
        ("experiment=table1 entry=dgcnn dataset=collab", {"method.percentile": 90}),
        ("entry=appendix_b dataset=nci1", {"arch.blocks": 9, "arch.aggregate": "mean"}),
        ("entry=appendix_b dataset=collab", {"arch.blocks": 1, "arch.mlp_layers": 2}),
        ("experiment=appendix_b_reduced dataset=ptc protocol=paper", {"classifier.count": 120}),
        ("experiment=appendix_b_reduced dataset=nci1 protocol=paper", {"classifier.count": 13}),
        (
            "experiment=ablation dataset=nci1",
            {"search.blocks": [7, 9, 11, 13, 15], "subsample": None},
        ),
    ],
)
def test_a_sweep_has_the_papers_settings(command, arguments, expected):
    config = yaml.safe_load(command(*arguments.split(), "--cfg", "job", "--resolve").out)
    assert {key: flatten(config)[key] for key in expected} == expected
