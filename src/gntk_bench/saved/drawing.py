"""Nodes' shares of a prediction, drawn on molecules."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.conversion.atoms import molecules_of
from gntk_bench.graphs import GraphSet

# Okabe and Ito's vermilion and blue, which readers with any colour blindness can tell apart.
_FOR, _AGAINST = np.array([0.84, 0.37, 0.0]), np.array([0.0, 0.45, 0.7])
_PIXELS = 640, 480


def draw_shares(
    graphs: GraphSet, explained: pd.DataFrame, targets: Sequence[str] | None, folder: Path
) -> None:
    """An SVG file for each molecule and target, named by its row in `predict`'s table."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = explained[graphs.kept_rows].to_dict("records")
    for molecule, row in zip(molecules_of(graphs, "a drawing"), rows, strict=True):
        for number, target in enumerate(targets or [""], start=1):
            prefix, file = (f"{target}_", f"_target_{number}") if target else ("", "")
            own = {k.removeprefix(prefix): x for k, x in row.items() if k.startswith(prefix)}
            title = f"row {row['row']}" + f", {target}" * bool(target)
            picture = _picture(molecule, own["node_shares"], f"{title}: {_legend(own)}")
            (folder / f"row_{row['row']}{file}.svg").write_text(picture, encoding="utf-8")


def _legend(row: Mapping[str, Any]) -> str:
    if "decision" in row:
        found = f"class {row['prediction']}, by a margin of {row['decision']:.3g}"
    else:
        found = f"{row['prediction']:.4g}"
    return f"{found}\nThat is {row['intercept']:.3g} plus the atoms' shares"


def _picture(molecule: Any, shares: Sequence[float], legend: str) -> str:
    from rdkit.Chem.Draw import rdMolDraw2D

    largest, colours = max(map(abs, shares)) or 1.0, {}
    for atom, share in zip(molecule.GetAtoms(), shares, strict=True):
        atom.SetProp("atomNote", f"{share:+.2g}")
        tint = 0.8 * abs(share) / largest * (1 - (_FOR if share > 0 else _AGAINST))
        colours[atom.GetIdx()] = tuple((1 - tint).tolist())
    drawer = rdMolDraw2D.MolDraw2DSVG(*_PIXELS)
    drawer.drawOptions().useBWAtomPalette()
    rdMolDraw2D.PrepareAndDrawMolecule(
        drawer, molecule, legend, highlightAtoms=list(colours), highlightAtomColors=colours
    )
    drawer.FinishDrawing()
    return drawer.GetDrawingText()
