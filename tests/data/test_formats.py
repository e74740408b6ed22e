"""Every format gives the same graphs, as people really save it, or says what is wrong."""

import zipfile

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gntk_bench import Architecture, gntk, load_graphs
from gntk_bench.data import files
from gntk_bench.data.catalogue import TUSource
from gntk_bench.errors import InputError
from tests.samples import assert_same_gram

ARCH = Architecture(blocks=3, jumping_knowledge=True)
seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


@st.composite
def labelled_graphs(draw):
    graphs = []
    for size in draw(st.lists(st.integers(1, 5), min_size=1, max_size=4)):
        graph = nx.gnp_random_graph(size, 0.5, seed=draw(st.integers(0, 99)))
        graph.graph["label"] = draw(st.sampled_from(["actif", "dégradé"]))
        for node in graph:
            graph.add_node(node, atom=draw(st.integers(0, 3)), mass=draw(st.integers(-99, 99)) / 4)
        graphs.append(graph)
    return graphs


def as_text(graphs):
    lines = [f"{len(graphs)}"]
    for graph in graphs:
        lines.append(f"{len(graph)} {graph.graph['label']}")
        for node, data in graph.nodes(data=True):
            words = data["atom"], graph.degree(node), *graph[node], data["mass"]
            lines.append(" ".join(map(str, words)))
    return {"graphs.txt": "\n".join(lines) + "\n"}


def as_tu(graphs):
    union = nx.convert_node_labels_to_integers(nx.disjoint_union_all(graphs), first_label=1)
    parts = {
        "A": [f"{u}, {v}" for u, v in union.to_directed().edges],
        "graph_indicator": [k for k, graph in enumerate(graphs, 1) for _ in graph],
        "graph_labels": [graph.graph["label"] for graph in graphs],
        "node_labels": [atom for _, atom in union.nodes(data="atom")],
        "node_attributes": [mass for _, mass in union.nodes(data="mass")],
    }
    return {f"S_{name}.txt": "".join(f"{x}\n" for x in lines) for name, lines in parts.items()}


def write(folder, texts, save=str.encode):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_bytes(save(text))
    return folder


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def assert_same_graphs(found, expected):
    assert found.sizes.tolist() == expected.sizes.tolist()
    assert found.labels.tolist() == expected.labels.tolist()
    np.testing.assert_array_equal(found.adjacency.toarray(), expected.adjacency.toarray())
    np.testing.assert_array_equal(found.features.toarray(), expected.features.toarray())


SAVED_AS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.encode("cp1252"),
    "blank lines and spaces": lambda text: ("\n" + text.replace("\n", "  \n\n")).encode(),
    "tabs": lambda text: text.replace(", ", " ").replace(" ", "\t").encode(),
    "semicolons": lambda text: text.replace(", ", " ").replace(" ", ";").encode(),
}


@pytest.mark.parametrize("writer", [as_text, as_tu])
@seeded
@given(graphs=labelled_graphs(), saved_as=st.sampled_from(list(SAVED_AS)))
def test_written_graphs_are_read_back(tmp_path_factory, writer, graphs, saved_as):
    folder = write(tmp_path_factory.mktemp("mes données"), writer(graphs), SAVED_AS[saved_as])
    assert_same_graphs(load_graphs(folder), load_graphs(graphs))


@pytest.mark.parametrize("writer", [as_text, as_tu])
@settings(seeded, max_examples=150)
@given(graphs=labelled_graphs(), data=st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(
    tmp_path_factory, writer, graphs, data
):
    texts = writer(graphs)
    name = data.draw(st.sampled_from(sorted(texts)))
    start = data.draw(st.integers(0, len(texts[name])))
    junk = data.draw(
        st.sampled_from(["", "-1", "x", "\n", "9" * 30, "nan", ",", '"', "1e999", " 7"])
    )
    texts[name] = texts[name][:start] + junk + texts[name][start + data.draw(st.integers(0, 30)) :]
    folder = write(tmp_path_factory.mktemp("damaged"), texts)
    try:
        found = load_graphs(folder)
    except InputError as error:
        assert str(folder) in str(error)
    else:
        assert np.isfinite(gntk(found, arch=ARCH, backend="torch").numpy()).all()


def path_graph(nodes, label="a", **edge):
    graph = nx.Graph(label=label)
    graph.add_nodes_from((node, {"atom": node % 3, "mass": 0.5 * node}) for node in range(nodes))
    graph.add_edges_from(((node - 1, node) for node in range(1, nodes)), **edge)
    return graph


@pytest.mark.parametrize(
    "labels",
    [
        "x\ny\nz\n",
        "Label\r\nx\r\ny\r\nz",
        "My graphs\n\nFile;Class\n10.{0};z\n1.{0};x\n2.{0};y\n",
        "2,y\n10,z\n1,x\n",
        "file,label\nC:\\Data\\1.{0},x\nC:\\Data\\10.{0},z\nC:\\Data\\2.{0},y\n",
        ",file,label\n0,10.{0},z\n1,2.{0},y\n2,1.{0},x\n",
        "name\tactive\n2\ty\n10\tz\n1\tx\n",
    ],
)
@pytest.mark.parametrize("kind", ["graphml", "gml", "gexf"])
def test_files_named_1_2_10_meet_their_labels(tmp_path, kind, labels):
    graphs = [path_graph(nodes, label) for nodes, label in ((2, "x"), (3, "y"), (4, "z"))]
    expected, members = load_graphs(graphs), {"set/labels.csv": labels.format(kind)}
    for name, graph in zip((1, 2, 10), graphs, strict=True):
        graph.graph.clear()
        members[f"set/{name}.{kind}"] = "\n".join(getattr(nx, f"generate_{kind}")(graph))
        members[f"__MACOSX/set/._{name}.{kind}"] = b"\0\5\26\7"
    assert_same_graphs(load_graphs(zipped(tmp_path / "été 1.zip", members)), expected)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"g.txt": "2\n1 0\n0 0\n"}, r"g.txt, line 3: the file ends where graph 2 of 2"),
        ({"g.txt": "1\n1 0\n0 0\n1 1\n"}, "line 4: the file goes on"),
        ({"g.txt": "1\n2 0\n0 1 1\n0 1 2\n"}, "line 4: a neighbour is out of range"),
        ({"g.txt": "1\n2 0\n0 0 1.5\n0 0 NaN\n"}, "line 4: 'NaN' is not a finite number"),
        ({"g.txt": "1\n0 0\n"}, r"line 2 \(the graph has no nodes"),
        (
            {"g.txt": "1\n1000000000 0\n"},
            "line 2: a graph of 1,000,000,000 nodes is over the limit",
        ),
        ({"g.txt": "1\n1 0\n0 0 1,234\n"}, "line 3: the comma in 1,234 is ambiguous"),
        ({"g.txt": "2\n1 0\n0 0\n1 NaN\n0 0\n"}, r"line 4 \(no target\)"),
        ({"g.g6": "A_\nA_?\n"}, "g.g6, line 2 is not graph6"),
        ({"g.g6": "~~?zekg?\n"}, "g.g6, line 1 is not graph6"),
        ({"g.g6": "A_\nA?\n", "labels.txt": "1\n"}, "labels.txt has 1 labels for 2 graphs"),
        ({"1.gml": "graph [ node [ id"}, "1.gml is not valid gml"),
        ({"g.g6": "A_\nA?\n", "labels.csv": "id,toxic\n1,0\n2,1"}, "has the columns id, toxic"),
        ({"g.g6": "A_\nA?\n", "labels.csv": "1,0\n2,1"}, "seems to have several columns"),
        (
            {"1.gml": "graph [ node [ id 0 ] ]", "l.csv": "f,label\na.gml,1"},
            "line 2: no graph has 'a.gml'",
        ),
        ({"S_node_attributes.txt": "0,5\n1,25\n2\n3,5\n"}, "commas are ambiguous"),
        ({"1.gml": "graph [ ]"}, r"1.gml \(the graph has no nodes"),
        ({"1.graphml": "<graphml>\n<gra"}, "1.graphml is not valid graphml.*line 2"),
        ({"a.g6": "A_", "b.g6": "A_"}, r"several sets \(a.g6, b.g6\)"),
        ({"S_A.txt": "1, 2\n2, 9\n"}, "S_A.txt, line 2: a neighbour is out of range"),
        ({"S_A.txt": "1, 2\n\n2"}, "S_A.txt, line 3: a value is missing"),
        ({"S_A.txt": "2, 3\n"}, "S_A.txt, line 1: the edge joins two different graphs"),
        ({"S_graph_indicator.txt": "1\n1\n3\n2\n"}, "line 4: it must count up from 1"),
        ({"S_graph_labels.txt": "0\n"}, "has 1 labels for 2 graphs"),
        ({"S_node_attributes.txt": "1\n2\nnan\n3\n"}, "S_node_attributes.txt, line 3: .*NaN"),
        ({"S_node_labels.txt": "1\n2\n"}, "has 2 lines for 4 nodes"),
    ],
)
def test_bad_input_gets_the_file_the_line_and_the_cause(tmp_path, texts, message):
    tu = as_tu([path_graph(2), path_graph(2)]) if next(iter(texts)).startswith("S_") else {}
    with pytest.raises(InputError, match=message):
        load_graphs(write(tmp_path / "data", tu | texts))


@pytest.mark.parametrize("option", ["target", "smiles", "node_label"])
def test_an_option_that_the_format_cannot_honour_is_refused(tmp_path, option):
    with pytest.raises(InputError, match=f"dataset.{option} has no meaning"):
        load_graphs(write(tmp_path, as_text([path_graph(2)])), format="text", **{option: "x"})


def test_the_target_chooses_among_graph_attributes():
    graph = path_graph(2)
    graph.graph["toxicity"] = 0.5
    assert load_graphs([graph], target="Toxicity").labels.tolist() == [0.5]
    with pytest.raises(InputError, match=r"dataset\.target"):
        load_graphs([graph], target="toxcity")


def test_labels_can_be_given_in_python():
    graphs = [path_graph(2), path_graph(3)]
    assert load_graphs(graphs, labels=np.array([0.5, 2])).labels.tolist() == [0.5, 2]
    with pytest.raises(InputError, match="3 labels for 2 graphs"):
        load_graphs(graphs, labels=[1, 2, 3])


def test_hostile_zips_are_refused_unread(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="outside its own folder"):
        load_graphs(zipped(tmp_path / "slip.zip", {"../g.txt": "1\n1 0\n0 0\n"}))
    bomb = zipped(tmp_path / "bomb.zip", {"g.txt": b"0" * 60_000_000})
    monkeypatch.setattr(files, "_read_member", pytest.fail)
    with pytest.raises(InputError, match="expands over 300 times"):
        load_graphs(bomb)
    monkeypatch.setattr(files, "MOST_BYTES", 10**6)
    with pytest.raises(InputError, match="the limits are"):
        load_graphs(bomb)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bomb.zip", "slip.zip"]


def test_decimal_commas_are_read_in_text_and_tu_files(tmp_path):
    graphs = [path_graph(3), path_graph(2)]
    text = write(tmp_path / "text", as_text(graphs), lambda t: t.replace(".", ",").encode())
    assert_same_graphs(load_graphs(text), load_graphs(graphs))
    tu = write(tmp_path / "tu", as_tu(graphs) | {"S_node_attributes.txt": "0,5;2\n" * 5})
    assert load_graphs(tu, features="attributes").features.toarray().tolist() == [[0.5, 2]] * 5
    write(tu, {"S_node_attributes.txt": "0,5\n" * 5})
    for mark, row in ((",", [0.5]), (".", [0, 5])):
        assert (
            load_graphs(tu, features="attributes", decimal=mark).features.toarray()[0].tolist()
            == row
        )


def test_graphs_that_differ_only_in_a_continuous_attribute_get_different_rows(tmp_path):
    graphs = [path_graph(3), path_graph(3)]
    graphs[1].nodes[0]["mass"] = -0.25
    gram = gntk(load_graphs(write(tmp_path, as_tu(graphs))), arch=ARCH)
    assert not np.allclose(gram[0], gram[1])


def test_what_goes_unused_is_reported_with_its_option():
    graph = path_graph(3, weight=2.0, bond="single").to_directed()
    graph.remove_edge(1, 0)
    notes = " ".join(load_graphs([graph], features="degrees").notes)
    for option in ("add labels", "add attributes", "edge_weights=", "edge_labels=", "directed="):
        assert option in notes
    used = load_graphs([graph], edge_weights=True, edge_labels=True, directed=True)
    assert "unused" not in " ".join(used.notes)
    assert used.adjacency.toarray().tolist() == [[0, 0, 0], [2, 0, 2], [0, 2, 0]]
    with pytest.warns(UserWarning, match="is unused"):
        assert_same_gram(
            gntk([graph], arch=ARCH), gntk(load_graphs([graph], directed=True), arch=ARCH)
        )


def test_an_edge_listed_with_two_weights_is_ambiguous():
    graph = nx.DiGraph([(0, 1, {"weight": 1}), (1, 0, {"weight": 2})])
    with pytest.raises(InputError, match="graph 0: an edge is listed with different weights"):
        load_graphs([graph], edge_weights=True)


@pytest.mark.parametrize("atoms", [((0, 1), (1, 7)), ((5, 5), (1, 5)), ((5, 5), (6, 6))])
def test_files_with_different_atom_types_give_the_same_cross_matrix_apart_or_together(
    tmp_path, atoms
):
    def load(*pairs):
        body = "".join(f"2 0\n{a} 1 1\n{b} 1 0\n" for a, b in pairs)
        return load_graphs(write(tmp_path, {"g.txt": f"{len(pairs)}\n{body}"}) / "g.txt")

    apart = gntk(load(atoms[0]), load(atoms[1]), arch=ARCH)
    assert_same_gram(apart, gntk(load(*atoms), arch=ARCH)[:1, 1:], 1e-12)


def sorted_gram(graphs):
    """The same for any order of the graphs."""
    rows = np.sort(gntk(graphs, arch=ARCH).numpy(), axis=1)
    return np.sort(rows, axis=0)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("MUTAG", "tu/MUTAG.zip"),
        ("MUTAG", "other/MUTAG_gml.zip"),
        ("IMDBBINARY", "tu/IMDB-BINARY.zip"),
    ],
)
def test_one_data_set_in_two_formats_gives_one_kernel(shared, paper_set, name, path):
    text, other = paper_set(name).graphs, load_graphs(shared / "data" / path)
    assert_same_gram(sorted_gram(other), sorted_gram(text), 1e-9)
    sizes = [sorted(g.sizes[g.labels == c].sum() for c in set(g.labels)) for g in (text, other)]
    assert sizes[0] == sizes[1]


def test_a_tu_set_with_one_attribute_and_three_labels_keeps_all_four(shared, monkeypatch):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    vocabulary = TUSource("PROTEINS").load().graphs.vocabulary
    assert vocabulary == ("label=0", "label=1", "label=2", "attribute 0")


@pytest.mark.parametrize(
    ("path", "graphs", "width"),
    [
        ("tu/ENZYMES.zip", 600, 21),
        ("tu/Letter-high.zip", 2250, 2),
        ("tu/PTC_MR.zip", 344, 18),
        ("other/MUTAG_graphml.zip", 135, 6),
        ("other/sr251256.g6", 15, 1),
        ("other/DD.zip", 1178, 82),
    ],
)
def test_real_samples_are_read_whole(shared, path, graphs, width):
    found = load_graphs(shared / "data" / path)
    assert (len(found), found.features.shape[1]) == (graphs, width)
