import gzip
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

from gntk_bench import Architecture, gntk, load_graphs
from gntk_bench.conversion.atoms import with_atom_features
from gntk_bench.data.molecules import scaffolds
from gntk_bench.errors import InputError
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.twin import empirical_ntk
from tests.samples import assert_same_gram

ARCH = Architecture(blocks=2, jumping_knowledge=True)


@pytest.fixture
def load(tmp_path):
    def from_text(text, name="m.csv", **options):
        (tmp_path / name).write_text(text)
        return load_graphs(tmp_path / name, **options)

    return from_text


def test_ethane_and_ethene_differ_unless_bond_types_are_turned_off(load):
    typed, plain = (
        gntk(load("smiles\nCC\nC=C", edge_labels=e), arch=ARCH) for e in ("auto", False)
    )
    assert typed[0, 1] < 0.9 * typed[0, 0]
    assert plain[0, 1] == plain[0, 0]


def test_bond_types_enter_the_network_as_they_enter_the_kernel(load):
    graphs = load("smiles\nCC\nC=C\nOC#N\nc1ccccc1O")
    batch = Batcher(graphs, ARCH, torch.device("cpu"), torch.float32)(np.arange(4))
    torch.manual_seed(0)
    twins = (GraphNetwork(ARCH, Recipe(width=256), 3, 1, 4, twin=True) for _ in range(60))
    mean = torch.stack([empirical_ntk(twin, batch) for twin in twins]).mean(dim=0)
    assert_same_gram(mean, gntk(graphs, arch=ARCH), 0.08)


def test_new_atoms_and_bonds_give_a_slice_of_the_joint_matrix(load):
    old, new = ["CCO", "C=O"], ["N#CCl", "[Na+]", "c1ccccc1"]
    apart = gntk(*(load("\n".join(["smiles", *side])) for side in (new, old)), arch=ARCH)
    joint = gntk(load("\n".join(["smiles", *old, *new])), arch=ARCH)
    assert_same_gram(apart, joint[2:, :2], 1e-12)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    delimiter=st.sampled_from(",;\t"),
    title=st.sampled_from(["", "Solubilité, mesurée; SMILES du labo\n\n", "sep=;\n"]),
    header=st.sampled_from(["smiles", "SMILES", " Smiles "]),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    mark=st.sampled_from(".,"),
    values=st.lists(st.integers(-9999, 9999), min_size=3, max_size=3),
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(
    tmp_path_factory, delimiter, title, header, newline, encoding, mark, values
):
    cells = [f'"{value / 100:.2f}"'.replace(".", mark) for value in values]
    rows = [
        ("Nom", header, "Log S"),
        *zip(("é", "b", "c"), ("CCO", "C=O", "N"), cells, strict=True),
    ]
    path = tmp_path_factory.mktemp("table") / "données 1.csv"
    path.write_bytes((title + newline.join(map(delimiter.join, rows))).encode(encoding))
    graphs = load_graphs(path, target="log s")
    assert graphs.labels.tolist() == [value / 100 for value in values]
    assert (graphs.sizes.tolist(), graphs.columns["Nom"][0]) == ([3, 2, 1], "é")


def test_bad_smiles_and_missing_targets_are_listed_and_skipped_only_on_request(load, capfd):
    text = "smiles,y\nCC,1\nC(C,0\nCO,\n\nC C,1\nCN,0\n"
    rows = r"m.csv, line 3 \(bad SMILES 'C\(C'\); line 4 \(no target\); line 6 \(bad SMILES"
    with pytest.raises(InputError, match=f"3 of 5 rows.*{rows}.*skip_invalid=true"):
        load(text)
    graphs = load(text, skip_invalid=True)
    assert (graphs.labels.tolist(), list(graphs.origin.skipped)) == ([1, 0], [1, 2, 3])
    assert "skipped 3 of 5 rows" in graphs.notes[-1]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("smiles,y\nCC,1,5\n", {}, "line 2: 3 values under 2 column names"),
        ("smiles;y\nCC;1,500\n", {}, "line 2: the comma in 1,500 is ambiguous"),
        ('smiles,y\nCC,"1\nCO,2\n', {}, "line 2: a quotation mark is never closed"),
        ("smiles,y\nCC,1\n", {"target": "z"}, "has no 'z'.*it has: smiles, y"),
        ("structure,y\nCC,1\n", {}, "name it with dataset.smiles"),
        ("smiles,y\n" + "CC,1.5\n" * 12 + "CC,>10\n", {}, "line 14: the label '>10' is text"),
        ('smiles,y,n\nCC,1,"a\nCO,2,b\nCN,1,"c"\nC,0,d', {}, "line 2: a quotation mark"),
        ("smiles;y\nCC;987,5\nCO;1.25\n", {"decimal": ","}, "line 3: 1.25 has a dot"),
        ("smiles;y\nCC;987\nCO;1.230\n", {}, "line 3: the dot in 1.230 is ambiguous"),
        ("smiles,y\nCC,1.5\nCO,#DIV/0!\n", {}, "line 3: the label '#DIV/0!' is text"),
        ("smiles,y\n", {}, "there are no graphs"),
    ],
)
def test_an_ambiguous_table_names_its_cause(load, text, options, message):
    with pytest.raises(InputError, match=message):
        load(text, **options)


def test_the_decimal_option_settles_a_comma(load):
    found = [load("smiles;y\nCC;1,500\n", decimal=mark).labels[0] for mark in ",."]
    assert found == [1.5, 1500]
    found = [load("smiles;y\nCC;1.500\nC;7\n", decimal=mark).labels[0] for mark in ",."]
    assert found == [1500, 1.5]
    assert load("smiles;y\nCC;1.500\nC;7.000\nN;0\n").labels.tolist() == [1.5, 7, 0]


def test_sdf_gives_the_same_molecules_as_smiles(load):
    smiles = ["CCO", "c1ccccc1[N+](=O)[O-]"]
    blocks = [Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(one))) for one in smiles]
    text = "".join(f"{block}> <logS>\n{k}.5\n\n$$$$\n" for k, block in enumerate(blocks))
    graphs = load(text, "m.sdf")
    assert graphs.labels.tolist() == [0.5, 1.5]
    assert_same_gram(gntk(graphs, arch=ARCH), gntk(load("\n".join(smiles), "m.smi"), arch=ARCH))
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1} \\(RDKit cannot"):
        load(text + blocks[0][:150], "m.sdf")


def test_molecules_without_rdkit_say_what_to_install(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(InputError, match="pip install rdkit"):
        load("smiles\nCC")


def test_frames_and_lists_give_the_molecules_of_a_file(load):
    smiles, values = ["CCO", "c1ccccc1[N+](=O)[O-]", "C(C)=O"], [0.1, 1234.5, -2.0]
    expected = load("smiles,y\n" + "".join(map("{},{}\n".format, smiles, values)))
    molecules = [Chem.AddHs(Chem.MolFromSmiles(one)) for one in smiles]
    for molecule, value in zip(molecules, values, strict=True):
        Chem.Kekulize(molecule, clearAromaticFlags=True)
        molecule.SetDoubleProp("logS", value)
    frame = pd.DataFrame({"Smiles": smiles, "y": np.float32(values)}, index=[7, 3, 5])
    forms = [
        load_graphs(frame),
        load_graphs(frame.set_index("Smiles")),
        load_graphs(frame.assign(ROMol=molecules).rename(columns={"y": "logS"})),
        load_graphs(pd.DataFrame({"structure": molecules, 0: values})),
        load_graphs(frame.rename(columns={"Smiles": "Drug"}), smiles="drug"),
        load_graphs(frame["Smiles"], labels=frame["y"]),
        load_graphs(np.array(smiles), labels=values),
        load_graphs(molecules),
    ]
    for graphs in forms:
        assert graphs.labels == pytest.approx(values, rel=1e-12)
        assert_same_gram(gntk(graphs, arch=ARCH), gntk(expected, arch=ARCH), 1e-9)


def test_gaps_in_a_frame_or_a_list_are_named_and_skipped_only_on_request():
    frame = pd.DataFrame({"smiles": ["CC", None, "CO", "C("], "y": [1, 0, np.nan, 0]})
    with pytest.raises(InputError, match=r"row 1 \(bad SMILES ''\); row 2 \(no target\); row 3"):
        load_graphs(frame)
    assert load_graphs(frame, skip_invalid=True).labels.tolist() == [1]
    with pytest.raises(InputError, match="item 1"):
        load_graphs([Chem.MolFromSmiles("CC"), None])
    with pytest.raises(InputError, match=r"no column smiles: name it with dataset\.smiles"):
        load_graphs(frame.rename(columns={"smiles": "structure"}))


@pytest.mark.parametrize("name", ["labelled.csv", "label_sets/m.csv", "off_label_drugs.csv"])
def test_label_in_a_path_does_not_make_a_file_of_labels(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("smiles,y\nCC,1\nCO,0\n")
    (tmp_path / "README.txt").write_text("Two molecules")
    assert load_graphs(tmp_path).labels.tolist() == [1, 0]


def test_a_second_set_is_not_passed_over_for_its_name(tmp_path):
    for name in ("train.csv", "unlabelled.csv"):
        (tmp_path / name).write_text("smiles\nCC\n")
    with pytest.raises(InputError, match="several sets"):
        load_graphs(tmp_path)


def test_hydrogens_are_no_nodes_however_they_are_written():
    written = ["[3H]c1ccccc1", "[H]/N=C(\\C)O", "[2H]O[2H]", "[H]OC", "[H+].[Cl-]"]
    with pytest.warns(UserWarning, match="isotopes"):
        graphs = load_graphs(written)
    plain = load_graphs(["c1ccccc1", "N=C(C)O", "O", "OC", "[H+].[Cl-]"], features="atoms")
    assert graphs.sizes.tolist() == [6, 4, 1, 2, 2]
    assert (with_atom_features(graphs).features != plain.features).nnz == 0


def test_atom_maps_and_isotopes_do_not_change_a_scaffold():
    ways = ["Cc1ccncc1", "[CH3:9][c:2]1[cH:1][cH:5][n:3][cH:7][cH:4]1", "[2H]c1cc[15n]cc1"]
    assert set(scaffolds(ways)) == {"c1ccncc1"}


@pytest.mark.parametrize(
    "flaw",
    [
        ("\n\n$$$$", "\n$$$$"),
        ("\n\n>", "\n>"),
        ("\n\n>", "\n \n>"),
        ("M  END", "\nM  END"),
        ("M  END\n", "M  END\n\n"),
        ("<remark>", "<>"),
        ("<pKa>\n", "<pKa>\n\n"),
        ("\n> <", "\n > <"),
        ("$$$$\n", "$$$$\n\n"),
    ],
)
def test_an_sdf_with_a_slight_flaw_keeps_its_fields(tmp_path, flaw):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    text = "".join(f"{block}> <remark>\n>9\n\n> <pKa>\n{k}.25\n\n$$$$\n" for k in range(2))
    (tmp_path / "m.sdf.gz").write_bytes(gzip.compress(text.replace(*flaw).encode()))
    with pytest.warns(UserWarning, match="coordinates"):
        graphs = load_graphs(tmp_path / "m.sdf.gz", target="pka")
    assert (graphs.sizes.tolist(), graphs.labels.tolist()) == ([3, 3], [0.25, 1.25])


@pytest.mark.parametrize(
    "line",
    ["{s} {y}", "{s} {n} {y}", "{s}\t{n} x\t{y}", "{s} {y} {n}", "{s} |c:0| {y}", "{s} {long} {y}"],
)
def test_a_smi_file_keeps_names_and_extensions_out_of_its_labels(load, line):
    rows = [
        line.format(s="C=C" + "C" * k, y=k % 2, n=f"m{k}", long="alk" + " ene" * k)
        for k in range(6)
    ]
    assert load("\n".join(rows), "m.smi").labels.tolist() == [0, 1] * 3


def test_a_smi_file_may_end_its_lines_in_a_class(load):
    kinds = ["active", "inert"] * 3
    text = "".join(f"C m{k} {kind}\n" for k, kind in enumerate(kinds))
    assert load(text, "m.smi").labels.tolist() == kinds


def test_a_smiles_over_the_limit_names_it(load):
    with pytest.raises(InputError, match=r"line 3 .*over the limit of 20,000 characters"):
        load("smiles\nCC\n" + "C" * 200_000)
