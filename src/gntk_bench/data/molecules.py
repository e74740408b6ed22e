"""Molecules, through RDKit: a table of SMILES, or an SDF file.

A node is an atom other than hydrogen, labelled by its element and charge; an edge is a bond.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.data.tables import Table, find_table, make_table, read_rows
from gntk_bench.errors import InputError

SMILES = "smiles"  # the column under which loaded molecules keep theirs
LONGEST_SMILES = 20_000


def _rdkit() -> Any:
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise InputError("molecules need RDKit: install it with pip install rdkit") from None
    return Chem, rdBase.BlockLogs()  # its messages stay off while that object lives


def read_smiles(text: str, source: str, options: ReadOptions) -> RawGraphs:
    chem, _quiet = _rdkit()
    table, column = _smiles_table(text, source, options.smiles)

    def parse(smiles: str) -> Any:
        # RDKit would read what follows a space as a name, and so lose half of a broken SMILES.
        broken = len(smiles) > LONGEST_SMILES or not re.fullmatch(r"[!-~]+( \|.*\|)?", smiles)
        return None if broken else chem.MolFromSmiles(smiles)

    cells = table.columns[column]
    causes = [f"bad SMILES '{smiles[:40]}{'...' * (len(smiles) > 40)}'" for smiles in cells]
    raw = _from_molecules([parse(smiles) for smiles in cells], causes, table, column, options)
    others = {name: values for name, values in raw.columns.items() if name != column}
    return replace(raw, columns={SMILES: cells} | others)


def _smiles_table(text: str, source: str, wanted: str | None) -> tuple[Table, str]:
    def candidates(cells: Sequence[str]) -> list[str]:
        exact = [cell for cell in cells if cell.casefold() == str(wanted or SMILES).casefold()]
        like = re.compile(r"(\w+[ _.-]?)?smiles?([ _.-]\w+)?", re.IGNORECASE)
        return exact if exact or wanted else [cell for cell in cells if like.fullmatch(cell)]

    table = find_table(text, source, lambda cells: bool(candidates(cells)))
    if table is None and source.lower().endswith(".smi") and wanted is None:
        rows = read_rows(text.replace("\t", " "), " ", source)
        named = [(line, [cells[0], " ".join(cells[1:])]) for line, cells in rows]
        table = make_table(source, [SMILES, ""], named)
    if table is None:
        raise InputError(f"{source} has no column {wanted or SMILES}: name it with dataset.smiles")
    if len(found := candidates(list(table.columns))) > 1:
        raise InputError(f"{source}: choose among {', '.join(found)} with dataset.smiles")
    return table, found[0]


def read_sdf(text: str, source: str, options: ReadOptions) -> RawGraphs:
    chem, _quiet = _rdkit()
    records = re.split(r"^\$\$\$\$.*\n?", text, flags=re.MULTILINE)
    lines = list(accumulate((record.count("\n") + 1 for record in records), initial=1))
    lines = [line for line, record in zip(lines, records, strict=False) if record.strip()]
    molecules = []
    for record in filter(str.strip, records):
        supplier = chem.SDMolSupplier()
        supplier.SetData(record + "$$$$\n")
        molecules.append(next(iter(supplier), None))
    names = dict.fromkeys(name for m in filter(None, molecules) for name in m.GetPropNames())
    columns = {n: [m.GetProp(n) if m and m.HasProp(n) else "" for m in molecules] for n in names}
    causes = ["RDKit cannot read this record"] * len(molecules)
    raw = _from_molecules(molecules, causes, Table(source, lines, columns), None, options)
    smiles = [chem.MolToSmiles(molecule) if molecule else "" for molecule in molecules]
    notes = [*raw.notes, "atoms' coordinates are unused"]
    others = {name: values for name, values in raw.columns.items() if name != SMILES}
    return replace(raw, columns={SMILES: smiles} | others, notes=notes)


def _from_molecules(
    molecules: list[Any], causes: list[str], table: Table, smiles: str | None, options: ReadOptions
) -> RawGraphs:
    sizes, invalid, stereo = [], {}, False
    atoms: list[str] = []
    bonds: list[tuple[int, int, str]] = []
    for row, molecule in enumerate(molecules):
        sizes.append(molecule.GetNumAtoms() if molecule else 0)
        if sizes[-1] == 0:
            invalid[row] = causes[row] if molecule is None else "no atoms"
            continue
        for bond in molecule.GetBonds():
            u, v = len(atoms) + bond.GetBeginAtomIdx(), len(atoms) + bond.GetEndAtomIdx()
            kind = bond.GetBondType().name.lower()
            bonds += [(u, v, kind), (v, u, kind)]
            stereo |= bool(bond.GetStereo())
        for atom in molecule.GetAtoms():
            charge = atom.GetFormalCharge()
            atoms.append(atom.GetSymbol() + (f"{charge:+}" if charge else ""))
            stereo |= bool(atom.GetChiralTag() or atom.GetIsotope())

    notes = ["stereochemistry and isotopes are unused"] * stereo
    target = table.target(options.target, smiles) if options.labels is None else None
    if target:
        notes.append(f"the target is {target}")
    sources, targets, kinds = (np.array([bond[k] for bond in bonds]) for k in range(3))
    return RawGraphs(
        source=table.source,
        sizes=sizes,
        nodes=Nodes(np.array(atoms)),
        edges=Edges(sources, targets, kinds if bonds else None),
        where=table.where,
        labels=table.columns[target] if target else None,
        columns=dict(table.columns),
        invalid=invalid,
        notes=notes,
        molecular=True,
    )


def scaffolds(smiles: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each molecule's Bemis-Murcko scaffold. All those without a ring share the empty one."""
    _, _quiet = _rdkit()
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return np.array([MurckoScaffoldSmiles(one) for one in smiles])
