import json
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

from gntk_bench import Architecture, Recipe, compare, load_graphs
from gntk_bench.comparison import identity
from gntk_bench.comparison.job import build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.run import run
from gntk_bench.comparison.settings import compose
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.results import Header, result_from

SMILES = ["C" * n + end for n in range(1, 9) for end in ("O", "=N")]
SIZES = [len(smiles) + 0.5 for smiles in SMILES]
FRAME = pd.DataFrame({"SMILES": SMILES, "size": SIZES, "name": list("abcdefghijklmnop")})
QUICK = {"folds": 2, "classifier": "ridge", "recipe": Recipe(width=8, epochs=2, steps_per_epoch=2)}


def test_a_file_a_frame_and_lists_give_one_result(tmp_path):
    FRAME.to_csv(tmp_path / "m.csv", index=False)
    molecules = list(map(Chem.MolFromSmiles, SMILES))
    given = [
        (tmp_path / "m.csv", {"target": "size"}),
        (FRAME, {"target": "size"}),
        (load_graphs(FRAME, target="size"), {}),
        (SMILES, {"labels": SIZES}),
        (iter(molecules), {"labels": FRAME["size"]}),
    ]
    first, *others = (
        compare(data, ["gntk"], **QUICK, **reading).results["gntk"] for data, reading in given
    )
    assert first.metrics["rmse"] < np.std(SIZES) / 2
    assert [other.folds for other in others] == [first.folds] * 4


def test_the_table_and_the_results_agree_and_show_their_notes():
    found = compare(FRAME, ["gnn", "gntk", "retgk"], **QUICK, target="size", protocol="paper")
    assert list(found.table.index) == ["gnn", "gntk", "retgk"]
    for name, result in found.results.items():
        more = {"seconds": result.method_seconds, "converged": result.converged}
        assert found.table.loc[name].to_dict() == result.metrics | more
        stored = json.loads(json.dumps(result.to_dict()))
        assert result_from(stored).to_dict() == stored
        assert stored["params"] == {
            "dataset": "file",
            "arch": "gin",
            "method": name,
            "protocol": "paper",
        }
    for shown in (repr(found), found._repr_html_()):
        assert "Selected on the test folds" in shown
        assert "RetGK does not read edge labels" in shown


def test_an_architecture_may_hold_a_function():
    arch = Architecture(aggregate=lambda graph, weight: np.eye(graph.sizes[0]))
    own, named = (
        compare(SMILES, ["gntk"], arch=a, labels=SIZES, **QUICK).results["gntk"]
        for a in (arch, replace(arch, aggregate="self"))
    )
    assert own.folds == named.folds
    assert "lambda" in own.to_dict()["config"]["arch"]["aggregate"]


def test_compare_imports_neither_hydra_nor_mlflow_and_leaves_no_file(tmp_path):
    script = (
        "import sys; from gntk_bench import compare\n"
        "compare('motifs', ['wl'], folds=2, classifier='ridge', graphs=30)\n"
        "import gntk_bench.methods.gnn, gntk_bench.methods.gntk\n"
        "print({'hydra', 'omegaconf', 'mlflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"set()\n"
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]


def test_unused_input_is_a_warning():
    graphs = [nx.path_graph(nodes) for nodes in range(2, 14)]
    nx.set_edge_attributes(graphs[0], 2.0, "weight")
    with pytest.warns(UserWarning, match="weight is unused; edge_weights=true uses it"):
        compare(graphs, ["wl"], labels=[0, 1] * 6, **QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["gat"]}, "method must be one of .*gntk"),
        ({"methods": ["wl", "wl"]}, "each method once"),
        ({"arch": "gat"}, "arch must be one of .*gin"),
        ({"taget": "size"}, "a reading option must be one of .*target"),
        ({"settings": {"arch.blokcs": 1}}, "a key of arch must be one of blocks"),
        ({"settings": {"tracking.uri": "x"}}, "tracking must be one of"),
        ({"settings": {"force": True}}, "no meaning"),
        ({"settings": {"method.heights": [1]}}, "would go to every method"),
        ({"seed": 1, "settings": {"seed": 2}}, "both as an argument and in settings"),
        ({"labels": False}, "choose what to predict"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        compare(FRAME, **options)


def test_a_second_frame_is_tested_on():
    (fold,) = compare(FRAME[:12], ["constant"], test=FRAME[12:]).results["constant"].folds
    assert (fold.train_size, fold.labels) == (12, SIZES[12:])


def test_graphs_that_are_already_read_take_no_reading_option():
    with pytest.raises(InputError, match="give target to load_graphs"):
        compare(load_graphs(FRAME), target="size")


def job_of(overrides):
    return build_job(compose({"protocol.folds": 2} | overrides), MotifSource(30))


@pytest.mark.parametrize("key", ["novelty", "task.novelty", "protocol.novelty"])
def test_an_added_key_changes_a_jobs_identity_only_when_it_is_used(monkeypatch, key):
    job = job_of({})
    *group, name = key.split(".")

    def key_with(value):
        settings = compose({"protocol.folds": 2})
        (settings[group[0]] if group else settings)[name] = value
        return identity.identify(settings, set(job.reads), job.method)[0]

    monkeypatch.setitem(identity.ADDED_KEYS, key, "off")
    assert key_with("off") == job.key != key_with("on")


@pytest.mark.parametrize("method", ["gntk", "wl", "gnn", "twin", "dgcnn"])
def test_running_a_method_does_not_change_it(method):
    job = job_of({"method": method, "recipe": QUICK["recipe"], "protocol": "paper", "arch": "gcn"})
    before = repr(vars(job.method))
    run(job, load(job), Header(params={}))
    job.method.signatures(load(job).graphs, RunLog(job.method.device), seed=0)
    assert repr(vars(job.method)) == before


def test_theorem_4_1s_term_is_timed_apart_from_the_kernels_seconds(monkeypatch):
    late, now, eigh = [0], RunLog.now, np.linalg.eigh
    monkeypatch.setattr(RunLog, "now", lambda log: now(log) + late[0])
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: late.insert(0, 1000) or eigh(matrix))
    result = compare(SMILES, ["wl"], labels=[0, 1] * 8, folds=2).results["wl"]
    assert result.seconds["total"] < 1000 <= result.bound_seconds


class OnlyMatrices(CachedKernel):
    def __init__(self, kernel_options, cache):
        super().__init__("power", [1, 2], (), kernel_options, cache)

    def matrices(self, graphs):
        sizes = np.outer(graphs.sizes, graphs.sizes)
        return np.stack([sizes**power for power in self.values]) * 1.0, np.arange(len(graphs))


class OwnHooks(NetworkMethod):
    def __init__(self, recipe, trainer):
        super().__init__([{}], recipe, trainer)

    def network(self, family, features, outputs):
        edge_labels = len(self.graphs.edge_types)
        return GraphNetwork(Architecture(), self.recipe, features, outputs, edge_labels)

    def batcher(self, family, graphs):
        self.note_unused(graphs, "edge labels")
        return Batcher(graphs, Architecture(), self.device, self.dtype)


def test_subclasses_written_for_the_first_release_are_scored_and_not_saved():
    def result(kind, **settings):
        settings["method._target_"] = kind
        found = compare(SMILES, ["gntk"], labels=SIZES, **QUICK, settings=settings)
        return found.results["gntk"]

    assert result(OnlyMatrices).metrics["rmse"] < np.std(SIZES) / 2
    network = result(OwnHooks)
    assert network.notes[0] == "OwnHooks does not read edge labels"
    assert len(network.folds[0].curves["train_loss"]) == 2
    for kind in (OnlyMatrices, OwnHooks):
        with pytest.raises(InputError, match="no model to save"):
            result(kind, save_model=True)
