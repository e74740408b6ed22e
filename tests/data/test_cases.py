"""Real inputs that were once misread or refused."""

import pytest

from gntk_bench import load_graphs
from gntk_bench.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HALVES = [0.5, 1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    ("name", "options", "labels"),
    [
        ("tables/le.csv", {}, ["≤5", ">5"]),
        *((f"tables/{n}", {}, [-0.77, -3.3]) for n in ("minus.csv", "a.csv.gz", "a.parquet")),
        *((f"tables/{n}", {"quotes": False}, [1, 0, 1, 0, 1]) for n in ("ditto.tsv", "quotes.csv")),
        ("tables/cens.csv", {"skip_invalid": True}, [8300, 7060]),
        ("tables/TFmix.csv", {}, ["TRUE", "False"] * 2),
        ("molecules/noblank.sdf", {}, HALVES),
        *(
            (f"molecules/{n}.sdf", {"target": "act"}, HALVES)
            for n in ("blankend", "space", "emptyname")
        ),
        *((f"molecules/{n}.smi", {}, [0, 1]) for n in ("name_y", "cx")),
        ("graphs/tu_gap", {"skip_invalid": True}, [0, 1]),
    ],
)
def test_labels(shared, name, options, labels):
    assert load_graphs(shared / "cases" / name, **options).labels[: len(labels)].tolist() == labels


@pytest.mark.parametrize("name", ["ditto.tsv", "quotes.csv", "nd.csv", "cens.csv"])
def test_refusals(shared, name):
    with pytest.raises(InputError, match=rf"{name}, line \d: .*dataset\."):
        load_graphs(shared / "cases/tables" / name)


@pytest.mark.parametrize(
    ("name", "options", "sizes", "degrees"),
    [
        ("molecules/h.csv", {}, [2, 2, 5, 5], 20),
        ("graphs/gexfdefault", {}, [3], 4),
        ("graphs/gexf12", {"edge_weights": True}, [3], 6),
        ("graphs/gexf13www", {}, [3], 4),
        ("graphs/gml_repeated_edge", {}, [3], 4),
        ("graphs/yed_group", {}, [4], 4),
    ],
)
def test_structures(shared, name, options, sizes, degrees):
    graphs = load_graphs(shared / "cases" / name, **options)
    assert (graphs.sizes.tolist(), graphs.adjacency.sum()) == (sizes, degrees)


def test_what_is_no_target_and_no_feature(shared):
    assert load_graphs(shared / "cases/tables/index.csv").labels is None
    assert load_graphs(shared / "cases/graphs/gephi").vocabulary == ("degree=1", "degree=2")
    assert "HIV_active" in load_graphs(shared / "cases/molecules/hiv_small.csv").notes[-1]


def test_sorted_labels(shared):
    joins = shared / "cases/joins"
    graphs = load_graphs(joins / "mols.csv", labels=joins / "labels_sorted.csv")
    assert graphs.labels[:30].tolist() == load_graphs(joins / "keyed.csv").labels.tolist()
