"""What RDKit knows of a molecule's atoms, beyond their elements."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gntk_bench.conversion.features import Nodes, encode_features
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.graphs import GraphSet

LONGEST_SMILES = 20_000
TOO_LONG = f", which is over the limit of {LONGEST_SMILES:,} characters"
_NUMBERED = "numbered"  # the name of a SMILES whose atom maps give the nodes' order

_PROPERTIES: dict[str, Callable[[Any], Any]] = {
    "hydrogens": lambda atom: atom.GetTotalNumHs(),
    "neighbours": lambda atom: atom.GetDegree(),
    "aromatic": lambda atom: int(atom.GetIsAromatic()),
    "in ring": lambda atom: int(atom.IsInRing()),
    "hybridisation": lambda atom: atom.GetHybridization().name.lower(),
}


def rdkit() -> Any:
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise InputError("molecules need RDKit: install it with pip install rdkit") from None
    return Chem, rdBase.BlockLogs()  # its messages stay off while that object lives


def without_hydrogens(molecule: Any) -> Any:
    """RDKit keeps those that are isotopes or that fix a double bond's geometry. Free ones stay."""
    if molecule is None or molecule.GetNumAtoms() == molecule.GetNumHeavyAtoms():
        return molecule
    chem, _quiet = rdkit()
    also = chem.RemoveHsParameters()
    also.removeIsotopes = also.removeDefiningBondStereo = also.removeWithQuery = True
    also.removeDummyNeighbors = also.removeNontetrahedralNeighbors = True
    return chem.RemoveHs(molecule, also)


def label_of(atom: Any) -> str:
    """Its element and charge."""
    charge = atom.GetFormalCharge()
    return atom.GetSymbol() + (f"{charge:+}" if charge else "")


def describe(molecules: Iterable[Any]) -> dict[str, np.ndarray]:
    """Each property, for every atom."""
    readers = _PROPERTIES.values()
    rows = [[read(atom) for read in readers] for m in molecules for atom in m.GetAtoms()]
    return dict(zip(_PROPERTIES, map(np.array, zip(*rows, strict=True)), strict=False))


def numbered_smiles(molecule: Any) -> str:
    """For a molecule that came from no SMILES: one that keeps the order of its atoms."""
    chem, _quiet = rdkit()
    copy = chem.Mol(molecule)
    for atom in copy.GetAtoms():
        atom.SetAtomMapNum(atom.GetIdx() + 1)
    return f"{chem.MolToSmiles(copy)} {_NUMBERED}"


def molecules_of(graphs: GraphSet, purpose: str) -> Iterator[Any]:
    """RDKit's molecules, with their atoms in the order of the nodes."""
    if graphs.smiles is None:
        raise ImpossibleError(f"{purpose} needs molecules, from SMILES or SDF")
    return map(_parse, graphs.smiles.tolist())


def with_atom_features(graphs: GraphSet) -> GraphSet:
    """As if they had been read with `features=atoms`."""
    purpose = "features=atoms"
    labels = [label_of(atom) for m in molecules_of(graphs, purpose) for atom in m.GetAtoms()]
    nodes = Nodes(np.array(labels), properties=describe(molecules_of(graphs, purpose)))
    encoded = encode_features(nodes, np.diff(graphs.adjacency.indptr), "atoms")
    return replace(graphs, features=encoded.matrix, vocabulary=encoded.vocabulary)


def _parse(smiles: str) -> Any:
    chem, _quiet = rdkit()
    molecule = without_hydrogens(chem.MolFromSmiles(smiles))
    if not smiles.endswith(f" {_NUMBERED}"):
        return molecule
    order = np.argsort([atom.GetAtomMapNum() for atom in molecule.GetAtoms()])
    for atom in molecule.GetAtoms():
        atom.SetAtomMapNum(0)
    return chem.RenumberAtoms(molecule, order.tolist())
