"""Molecules, through RDKit: a table of SMILES, an SDF file, a data frame or a list.

A node is an atom other than hydrogen, labelled by its element and charge; an edge is a bond.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.conversion.atoms import (
    LONGEST_SMILES,
    TOO_LONG,
    describe,
    label_of,
    numbered_smiles,
    rdkit,
    without_hydrogens,
)
from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.conversion.targets import choose_targets, is_smiles_name, target_note
from gntk_bench.conversion.values import find_name, is_missing, is_number
from gntk_bench.data.files import File
from gntk_bench.data.sdf import read_records
from gntk_bench.data.tables import TITLE_ROWS, Table, cell_text, frame_table, make_table, read_table
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

SMILES = "smiles"  # the column under which loaded molecules keep theirs
_OTHER_NAMES = ("drug", "mol")  # TDC's, and that of MoleculeNet's BACE
_SMI_LINE = re.compile(r"(\S+)(?:\s+(\|.*\|)(?!\S))?\s*(.*)")  # with CXSMILES' extension


def read_smiles(file: File, options: ReadOptions) -> RawGraphs:
    def is_header(cells: Sequence[str]) -> bool:
        return bool(_named_smiles(cells, options.smiles))

    table = _smi_table(file, options.smiles) if file.suffix == ".smi" else None
    if table is None:
        table = read_table(file, options, is_header=is_header)
    candidates = _named_smiles(list(table.columns), options.smiles)
    return _from_smiles(table, _only(candidates, table, options.smiles), options)


def _smi_table(file: File, wanted: str | None) -> Table | None:
    """A SMILES on each line, then perhaps a name and numbers. None if there is a header."""
    lines = enumerate(map(str.strip, file.text().split("\n")), start=1)
    found = [(n, m) for n, line in lines if (m := _SMI_LINE.fullmatch(line)) and line[0] != "#"]
    words = [re.split(r'[\s,;|"]+', match[0]) for _, match in found[:TITLE_ROWS]]
    if wanted or any(is_smiles_name(word) for line in words for word in line):
        return None
    others = _smi_fields([match[3] for _, match in found])
    rows = [
        (line, [" ".join(filter(None, match.group(1, 2))), *cells])
        for (line, match), cells in zip(found, others, strict=True)
    ]
    return make_table(file.source, [SMILES, *[""] * max(map(len, others), default=0)], rows)


def _smi_fields(rests: list[str]) -> list[list[str]]:
    """Tabs part fields. Spaces, which names have too, part only numbers or a class at an end."""
    if any("\t" in rest for rest in rests):
        return [[cell.strip() for cell in rest.split("\t")] for rest in rests]
    rows = [rest.split() for rest in rests]

    def numbers_at(position: int) -> bool:
        cells = [row[position] for row in rows if -len(row) <= position < len(row)]
        return sum(is_number(cell) or is_missing(cell) for cell in cells) > len(rows) / 2

    if len({len(row) for row in rows}) == 1 and len({tuple(row[:-1]) for row in rows}) > 1:
        ends_in_a_class = 1 < len({row[-1] for row in rows}) <= len(rows) / 3
        are_fields = ends_in_a_class or any(map(numbers_at, range(len(rows[0]))))
        return rows if are_fields else [[rest] for rest in rests]
    if len({tuple(row[:-1]) for row in rows}) > 1 and numbers_at(-1):
        ends = [len(row) - any(map(is_number, row[-1:])) for row in rows]
        return [[" ".join(r[:k]), " ".join(r[k:])] for r, k in zip(rows, ends, strict=True)]
    if len({tuple(row[1:]) for row in rows}) > 1 and numbers_at(0):
        return [[" ".join(row[:1]), " ".join(row[1:])] for row in rows]
    return [[" ".join(row)] for row in rows]


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> RawGraphs:
    """A column holds SMILES or RDKit molecules."""
    table = frame_table(frame, "the data frame", _as_text)
    columns, names = table.columns, list(table.columns)
    drawn = [str(name).strip() for name, cells in frame.items() if any(map(_is_rdkits, cells))]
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
    return cell_text(cell)


def _named_smiles(names: Sequence[str], wanted: str | None) -> list[str]:
    exact = [name for name in names if name.casefold() == str(wanted or SMILES).casefold()]
    if exact or wanted:
        return exact
    others = [name for name in names if name.casefold() in _OTHER_NAMES]
    return list(filter(is_smiles_name, names)) or others


def _only(candidates: list[str], table: Table, wanted: str | None) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if not table.columns:
        raise InputError(f"{table.source} is empty")
    if wanted and table.has_header:
        return find_name(list(table.columns), wanted, "dataset.smiles", table.source)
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
    causes = [
        f"bad SMILES '{one[:40]}{'...' * (len(one) > 40)}'{TOO_LONG * (len(one) > LONGEST_SMILES)}"
        for one in cells
    ]
    raw = _from_molecules([parse(smiles) for smiles in cells], causes, table, column, options)
    others = {name: values for name, values in raw.columns.items() if name not in (column, SMILES)}
    return replace(raw, columns={SMILES: cells} | others)


def _properties(molecules: Sequence[Any]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for m in filter(None, molecules) for name in m.GetPropNames())
    return {n: [m.GetProp(n) if m and m.HasProp(n) else "" for m in molecules] for n in names}


def read_sdf(file: File, options: ReadOptions) -> RawGraphs:
    chem, _quiet = rdkit()
    records = list(read_records(file.text()))
    molecules = [record.molecule for record in records]
    names = dict.fromkeys(name for record in records for name in record.fields)
    columns = {name: [record.fields.get(name, "") for record in records] for name in names}
    table = Table(file.source, [record.line for record in records], columns)
    causes = ["RDKit cannot read this record"] * len(molecules)
    raw = _from_molecules(molecules, causes, table, None, options)
    smiles = [chem.MolToSmiles(molecule) if molecule else "" for molecule in molecules]
    notes = [*raw.notes, Note("unused", "atoms' coordinates are unused")]
    others = {name: values for name, values in raw.columns.items() if name != SMILES}
    if len({record.title for record in records}) > 1:  # a key for other tables
        others.setdefault("title", [record.title for record in records])
    return replace(raw, columns={SMILES: smiles} | others, notes=notes)


def _from_molecules(
    molecules: list[Any], causes: list[str], table: Table, smiles: str | None, options: ReadOptions
) -> RawGraphs:
    sizes, invalid = [], {}
    stereo = any(map(_has_stereo, filter(None, molecules)))
    molecules = list(map(without_hydrogens, molecules))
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
        atoms += map(label_of, molecule.GetAtoms())

    notes = [Note("unused", "stereochemistry and isotopes are unused")] * stereo
    chosen: dict[str, list[str]] = {}
    if options.labels is None and len(table):
        others = {name: cells for name, cells in table.columns.items() if name != smiles}
        candidates = others if options.target in (None, "all") else table.columns
        chosen, doubts = choose_targets(candidates, options.target, table.source)
        notes += [target_note(chosen), *doubts] if chosen else []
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


def _has_stereo(molecule: Any) -> bool:
    in_atoms = any(atom.GetChiralTag() or atom.GetIsotope() for atom in molecule.GetAtoms())
    return in_atoms or any(bond.GetStereo() for bond in molecule.GetBonds())


def scaffolds(smiles: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each molecule's Bemis-Murcko scaffold. All those without a ring share the empty one."""
    chem, _quiet = rdkit()
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    def plain(one: str) -> str:
        """Without atom maps or hydrogen atoms, which would tell copies of a scaffold apart."""
        if not re.search(r":\d+]|\[\d*H]", one):
            return one
        molecule = without_hydrogens(chem.MolFromSmiles(one))
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
        return chem.MolToSmiles(molecule)

    return np.array([MurckoScaffoldSmiles(plain(one)) for one in smiles])
