"""Folders in which a benchmark is published with its split: OGB's, and TDC's and their like."""

from dataclasses import replace

import numpy as np

from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.conversion.targets import role_of
from gntk_bench.data.files import File
from gntk_bench.data.tables import read_table
from gntk_bench.errors import InputError
from gntk_bench.graphs import GIVEN_SPLIT
from gntk_bench.notes import Note


def ogb_table(files: list[File]) -> File | None:
    """The molecules and their targets."""
    found = [file for file in files if file.path.match("mapping/mol.csv")]
    if len(found) > 1:
        names = ", ".join(str(file.path.parent.parent) for file in found[:10])
        raise InputError(f"there are several OGB sets ({names}): name the folder of one")
    return found[0] if found else None


def with_ogb_split(raw: RawGraphs, files: list[File]) -> RawGraphs:
    """`split/NAME/` lists the rows of each role, counted from 0."""
    lists = [file for file in files if file.path.match("split/*/*.csv") and role_of(file.path.stem)]
    if len(folders := {str(file.path.parent) for file in lists}) > 1:
        raise InputError(f"{raw.source} has several splits ({', '.join(folders)}): keep one")
    if not lists:
        return raw
    roles = [""] * len(raw.sizes)
    for file in lists:
        table = read_table(file)
        for position, cell in enumerate(next(iter(table.columns.values()), [])):
            if not cell.isdecimal() or int(cell) >= len(roles) or roles[int(cell)]:
                cause = f"is not a row from 0 to {len(roles) - 1}, or is listed twice"
                raise InputError(f"{table.where(position)}: {cell:.40} {cause}")
            roles[int(cell)] = str(role_of(file.path.stem))
    return with_split(raw, roles, folders.pop())


def files_by_role(files: list[File]) -> dict[str, File]:
    """Files named `train`, `test` and perhaps `valid`, if the data files are just those."""
    named = {role_of(file.path.stem) or "": file for file in files}
    together = len({file.path.parent for file in files}) == 1 and len(named) == len(files)
    if not together or "" in named or not {"train", "test"} <= set(named):
        return {}
    return {role: named[role] for role in ("train", "validation", "test") if role in named}


def with_split(raw: RawGraphs, roles: list[str], source: str) -> RawGraphs:
    names, counts = np.unique(roles, return_counts=True)
    sizes = ", ".join(f"{name or 'unlisted'} {n:,}" for name, n in zip(names, counts, strict=True))
    notes = [*raw.notes, Note("choice", f"the split comes from {source}: {sizes}")]
    return replace(raw, columns={**raw.columns, GIVEN_SPLIT: roles}, notes=notes)
