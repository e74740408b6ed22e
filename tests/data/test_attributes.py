"""What graph files and Python's graphs say about their nodes and edges."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from gntk_bench import Architecture, GNTKTransformer, compare, gntk, load_graphs
from gntk_bench.errors import InputError
from gntk_bench.saved.storage import load_model, save_model

pytestmark = pytest.mark.filterwarnings("ignore:the (node|edge) attribute .* is unused")


def path(*nodes):
    graph = nx.path_graph(len(nodes))
    nx.set_node_attributes(graph, dict(enumerate(nodes)))
    return graph


def chain(atoms, key="atom"):
    return path(*({key: atom} for atom in atoms))


def pyg(**fields):
    return Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=2, **fields)


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text)
    return load_graphs(tmp_path / name, **options)


def test_a_drawing_is_left_out_unless_it_is_named():
    graph = path(*({"x": 9.0 * k, "y": 1.0, "size": 10.0, "r": 3, "mass": k} for k in range(3)))
    with pytest.warns(UserWarning, match="r, size, x, y are left out; node_attributes"):
        graphs = load_graphs([graph])
    assert graphs.vocabulary == ("attribute mass.0",)
    with pytest.warns(UserWarning, match="left out"):
        again = load_graphs([graph], **graphs.origin.options, labels=False)
        named = load_graphs([graph], node_attributes=["x", "mass"])
    assert again.vocabulary == graphs.vocabulary
    assert named.features.toarray().tolist() == [[0, 0], [9, 1], [18, 2]]
    assert load_graphs([path({"x": 1.0, "y": 2.0})]).features.shape == (1, 2)  # coordinates
    with pytest.warns(UserWarning, match="SUID, selected are left out"):
        assert load_graphs([path({"SUID": 61, "selected": False})]).vocabulary == ("degree=0",)


def test_an_attribute_of_some_nodes_matters_only_if_it_is_used():
    graph = path({"atom": "C", "charge": 1, "label": "first"}, {"atom": "O"})
    with pytest.warns(UserWarning, match="charge are left out"):
        assert load_graphs([graph], features="labels").vocabulary == ("label=C", "label=O")
    with pytest.raises(InputError, match=r"some node has no charge.*dataset\.node_attributes"):
        load_graphs([graph])


@pytest.mark.parametrize("namespace", ["www.gexf.net/1.2draft", "www.gexf.net/1.3", "gexf.net/1.2"])
def test_gexf_has_defaults_under_any_namespace(tmp_path, namespace):
    text = f"""<gexf xmlns="http://{namespace}"><graph><attributes class="node">
        <attribute id="0" title="element" type="string"><default>C</default></attribute>
        </attributes><nodes><node id="u"/><node id="v"/>
        <node id="w"><attvalues><attvalue for="0" value="N"/></attvalues></node></nodes>
        <edges><edge source="u" target="v" weight="3"/><edge source="v" target="w"/></edges>
        </graph></gexf>"""
    graphs = read(tmp_path, "g.gexf", text, edge_weights=True)
    assert graphs.features.toarray().tolist() == [[1, 0], [1, 0], [0, 1]]
    assert graphs.adjacency.toarray()[1].tolist() == [3, 0, 1]


def test_a_gml_edge_may_be_repeated(tmp_path):
    edges = "edge [ source 0 target 1 ] edge [ source 1 target 0 ]"
    graphs = read(tmp_path, "g.gml", f"graph\n[ node [ id 0 ] node [ id 1 ] {edges} ]")
    assert graphs.adjacency.toarray().tolist() == [[0, 1], [1, 0]]


def test_nested_graphml_is_one_graph_and_two_graphs_are_refused(tmp_path):
    deep = '<node id="b"><graph><node id="c"/><node id="d"/><edge source="c" target="d"/></graph>'
    graph = f'<graph><node id="a"><graph>{deep}</node></graph></node></graph>'
    wrap = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'.format
    graphs = read(tmp_path, "g.graphml", wrap(graph))
    assert (graphs.sizes.tolist(), graphs.adjacency.nnz) == ([4], 2)
    with pytest.raises(InputError, match="several graphs"):
        read(tmp_path, "g.graphml", wrap(graph * 2))


def test_empty_graphs_are_skipped_on_request(tmp_path):
    parts = {"A": "1, 2\n", "graph_indicator": "2\n2\n4\n", "graph_labels": "5\n6\n7\n8\n9\n"}
    for name, text in parts.items():
        (tmp_path / f"S_{name}.txt").write_text(text)
    pygs = [pyg(y=torch.tensor([6])), Data(num_nodes=0), pyg(y=torch.tensor([8]))]
    nxs = [nx.Graph([(0, 1)], label=6), nx.Graph(), nx.Graph([(0, 1)], label=8)]
    for source in (tmp_path, pygs, nxs):
        with pytest.raises(InputError, match=r"the graph has no nodes.*skip_invalid"):
            load_graphs(source)
        assert load_graphs(source, skip_invalid=True).labels.tolist() == [6, 8]


def test_integers_in_x_are_magnitudes_with_a_warning_or_else_categories():
    members = [pyg(x=torch.tensor([[6, 1], [8, 1]]))]
    with pytest.warns(UserWarning, match="magnitudes.*features=labels"):
        assert load_graphs(members).features.toarray().tolist() == [[6, 1], [8, 1]]
    one_hot = load_graphs(members, features="labels").features
    assert one_hot.toarray().tolist() == [[1, 0, 1], [0, 1, 1]]


def test_pyg_features_under_other_names_are_pointed_out_and_can_be_used():
    members = [pyg(feat=torch.tensor([[0.5], [2.0]]), z=torch.tensor([6, 8]))]
    with pytest.warns(UserWarning, match="is unused") as caught:
        load_graphs(members)
    assert "node_attributes=feat" in str(caught[0].message)
    graphs = load_graphs(members, node_attributes="feat", node_label="z")
    assert graphs.features.toarray().tolist() == [[1, 0, 0.5], [0, 1, 2]]


def test_an_odd_scale_is_pointed_out_and_a_model_keeps_the_scale_it_was_trained_on(tmp_path):
    graphs = [path({"q": k * 1e-9}, {"q": 3e-9}) for k in range(12)]
    with pytest.warns(UserWarning, match="q.0 is about 5e-09 in size.*standardise=true"):
        load_graphs(graphs)
    features = load_graphs(graphs, standardise=True).features.toarray()
    assert (features.mean(), features.std()) == pytest.approx((0, 1))
    settings = {"save_model": True, "cache.enabled": False, "backend": "torch"}
    found = compare(
        graphs, ["gntk"], folds=2, settings=settings, standardise=True, labels=np.arange(12) / 8
    )
    save_model(found.models["gntk"], tmp_path / "model")
    alone = load_model(tmp_path / "model").read(graphs[:1])
    assert alone.features.toarray().tolist() == features[:2].tolist()
    with pytest.raises(InputError, match="different kinds of feature"):
        gntk(alone, load_graphs(graphs[:3], standardise=True), arch=Architecture())


@pytest.mark.parametrize("key", ["atom", "label"])
@pytest.mark.parametrize(
    "sides", [("CCC", "CCO", "NNN"), ("CO", "CN"), ("ab", "aab"), ("CC", "NN")]
)
def test_labels_are_kept_when_one_side_has_only_one_or_all_differ(key, sides):
    graphs = [chain(atoms, key) for atoms in sides]
    options = {"arch": Architecture(), "backend": "torch"}
    joint = gntk(load_graphs(graphs, node_label=key, features="labels"), **options).numpy()
    assert gntk(graphs[1:], graphs[:1], **options).numpy() == pytest.approx(joint[1:, :1])
    transformer = GNTKTransformer(scaling=None, backend="torch")
    assert transformer.fit_transform(graphs[:1]) == pytest.approx(joint[:1, :1])
    assert transformer.transform(graphs) == pytest.approx(joint[:, :1])


def test_graphs_that_were_loaded_without_their_lone_label_get_it_back_with_a_warning():
    graphs = [chain(atoms) for atoms in ("CCC", "CCO", "NNN")]
    transformer = GNTKTransformer(scaling=None, backend="torch").fit(load_graphs(graphs[:1]))
    with pytest.warns(UserWarning, match="fitted nodes all had one label"):
        assert transformer.transform(graphs)[:, 0] == pytest.approx([867, 552.9, 198.2], abs=0.05)
