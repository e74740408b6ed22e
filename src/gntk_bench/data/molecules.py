"""Molecules, through RDKit: a table of SMILES, an SDF file, a data frame or a list.

A node is an atom other than hydrogen, labelled by its element and charge; an edge is a bond.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.conversion.atoms import describe, label_of, numbered_smiles, rdkit
from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.conversion.targets import target_note
from gntk_bench.data.tables import Table, find_table, make_table, read_rows
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

SMILES = "smiles"  # the column under which loaded molecules keep theirs
LONGEST_SMILES = 20_000


def read_smiles(text: str, source: str, options: ReadOptions) -> RawGraphs:
    wanted = options.smiles
    table = find_table(text, source, lambda cells: bool(_named_smiles(cells, wanted)))
    if table is None and source.lower().endswith(".smi") and wanted is None:
        rows = read_rows(text.replace("\t", " "), " ", source)
        named = [(line, [cells[0], " ".join(cells[1:])]) for line, cells in rows]
        table = make_table(source, [SMILES, ""], named)
    table = table or Table(source, [], {})
    return _from_smiles(
        table, _only(_named_smiles(list(table.columns), wanted), table, wanted), options
    )


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> RawGraphs:
    """A column holds SMILES or RDKit molecules. Messages count the rows from 0, as `iloc` does."""
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    names, source = [str(name).strip() for name in frame.columns], "the data frame"
    if len(set(names)) < len(names):
        raise InputError(f"{source} has two columns with one name: {', '.join(names)}")
    cells = {name: list(frame.iloc[:, k].array) for k, name in enumerate(names)}
    columns = {name: list(map(_as_text, column)) for name, column in cells.items()}
    table = Table(source, list(range(len(frame))), columns, "row")
    drawn = [name for name in names if any(map(_is_rdkits, cells[name]))]
    unnamed = [] if options.smiles else drawn or (names if len(names) == 1 else [])
    column = _only(_named_smiles(names, options.smiles) or unnamed, table, options.smiles)
    # A second form of the same molecules is no candidate for the target.
    kept = {name: text for name, text in columns.items() if name == column or name not in drawn}
    return _from_smiles(replace(table, columns=kept), column, options)


def are_molecules(members: Sequence[Any]) -> bool:
    return any(isinstance(member, str) or _is_rdkits(member) for member in members)


def read_list(members: Sequence[Any], options: ReadOptions) -> RawGraphs:
    """SMILES, or RDKit molecules, whose properties serve as an SDF file's do."""
    columns = _properties([member if _is_rdkits(member) else None for member in members])
    columns[SMILES] = list(map(_as_text, members))
    table = Table("the molecules", list(range(len(members))), columns, "item")
    return _from_smiles(table, SMILES, options)


def _is_rdkits(cell: Any) -> bool:
    return hasattr(cell, "GetAtoms")


def _as_text(cell: Any) -> str:
    """Through its SMILES, a molecule gets the hydrogens and aromaticity that any other has."""
    if _is_rdkits(cell):
        return rdkit()[0].MolToSmiles(cell, canonical=False)
    return "" if pd.isna(cell) is True else str(cell).strip()


def _named_smiles(names: Sequence[str], wanted: str | None) -> list[str]:
    exact = [name for name in names if name.casefold() == str(wanted or SMILES).casefold()]
    like = re.compile(r"(\w+[ _.-]?)?smiles?([ _.-]\w+)?", re.IGNORECASE)
    return exact if exact or wanted else [name for name in names if like.fullmatch(name)]


def _only(candidates: list[str], table: Table, wanted: str | None) -> str:
    if len(candidates) == 1:
        return candidates[0]
    problem = f" has no column {wanted or SMILES}: name it"
    if candidates:
        problem = f": choose among {', '.join(candidates)}"
    raise InputError(f"{table.source}{problem} with {OPTION}", "dataset.smiles")


def _from_smiles(table: Table, column: str, options: ReadOptions) -> RawGraphs:
    chem, _quiet = rdkit()

    def parse(smiles: str) -> Any:
        # RDKit would read what follows a space as a name, and so lose half of a broken SMILES.
        broken = len(smiles) > LONGEST_SMILES or not re.fullmatch(r"[!-~]+( \|.*\|)?", smiles)
        return None if broken else chem.MolFromSmiles(smiles)

    cells = table.columns[column]
    causes = [f"bad SMILES '{smiles[:40]}{'...' * (len(smiles) > 40)}'" for smiles in cells]
    raw = _from_molecules([parse(smiles) for smiles in cells], causes, table, column, options)
    others = {name: values for name, values in raw.columns.items() if name not in (column, SMILES)}
    return replace(raw, columns={SMILES: cells} | others)


def _properties(molecules: Sequence[Any]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for m in filter(None, molecules) for name in m.GetPropNames())
    return {n: [m.GetProp(n) if m and m.HasProp(n) else "" for m in molecules] for n in names}


def read_sdf(text: str, source: str, options: ReadOptions) -> RawGraphs:
    chem, _quiet = rdkit()
    records = re.split(r"^\$\$\$\$.*\n?", text, flags=re.MULTILINE)
    lines = list(accumulate((record.count("\n") + 1 for record in records), initial=1))
    lines = [line for line, record in zip(lines, records, strict=False) if record.strip()]
    molecules = []
    for record in filter(str.strip, records):
        supplier = chem.SDMolSupplier()
        supplier.SetData(record + "$$$$\n")
        molecules.append(next(iter(supplier), None))
    columns = _properties(molecules)
    causes = ["RDKit cannot read this record"] * len(molecules)
    raw = _from_molecules(molecules, causes, Table(source, lines, columns), None, options)
    smiles = [chem.MolToSmiles(molecule) if molecule else "" for molecule in molecules]
    notes = [*raw.notes, Note("unused", "atoms' coordinates are unused")]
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
            atoms.append(label_of(atom))
            stereo |= bool(atom.GetChiralTag() or atom.GetIsotope())

    notes = [Note("unused", "stereochemistry and isotopes are unused")] * stereo
    chosen = table.targets(options.target, smiles) if options.labels is None else {}
    notes += [target_note(chosen)] if chosen else []
    sources, targets, kinds = (np.array([bond[k] for bond in bonds]) for k in range(3))
    properties = describe(filter(None, molecules)) if "atoms" in options.features else None
    return RawGraphs(
        source=table.source,
        sizes=sizes,
        nodes=Nodes(np.array(atoms), properties=properties),
        edges=Edges(sources, targets, kinds if bonds else None),
        where=table.where,
        labels=chosen,
        columns=dict(table.columns),
        invalid=invalid,
        notes=notes,
        smiles=table.columns[smiles] if smiles else [m and numbered_smiles(m) for m in molecules],
    )


def scaffolds(smiles: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each molecule's Bemis-Murcko scaffold. All those without a ring share the empty one."""
    _, _quiet = rdkit()
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return np.array([MurckoScaffoldSmiles(one) for one in smiles])
