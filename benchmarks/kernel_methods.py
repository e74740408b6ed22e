"""Scores and costs of racing, the blend, landmarks and intervals, on real data."""

import argparse
import resource
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench import Architecture, compare, load_graphs
from gntk_bench.results import Result

NO_CACHE = {"cache.enabled": False}


def show(label: str, data: Any, method: str, settings: dict | None = None, **more: Any) -> Result:
    found = compare(data, [method], settings=NO_CACHE | (settings or {}), **more).results[method]
    metrics = (f"{name} {x:.4f}" for name, x in found.metrics.items() if "balanced" not in name)
    seconds = (f"{name} {found.seconds[name]:.1f} s" for name in ("total", "kernel", "select"))
    print(label, method, settings or "", *metrics, *seconds, sep=" | ", flush=True)
    return found


def ogb(folder: Path) -> pd.DataFrame:
    """Its target, SMILES and published split."""
    table = pd.read_csv(folder / "mapping/mol.csv.gz").drop(columns="mol_id").assign(split="train")
    for part in ("valid", "test"):
        table.loc[
            pd.read_csv(folder / f"split/scaffold/{part}.csv.gz", header=None)[0], "split"
        ] = part
    return table


def racing(molecules: Path) -> None:
    for race in (True, False):
        settings = {"protocol.race": race}
        names = ("mutag", "ptc", "imdb_binary")
        scores = [show(name, name, "gntk", settings, search="quick").score for name in names]
        print(f"mean accuracy {np.mean(scores):.4f}")


def blend(molecules: Path) -> None:
    names = ("mutag", "ptc", "proteins", "imdb_binary", "imdb_multi")
    print(f"mean accuracy {np.mean([show(name, name, 'blend').score for name in names]):.4f}")
    for name in ("ogbg_molesol", "ogbg_molfreesolv"):
        table = ogb(molecules / name)
        for method in ("blend", "gntk", "morgan", "morgan_forest", "constant"):
            show(name, table, method, {"protocol.file": "split"}, target=table.columns[0])


def intervals(molecules: Path) -> None:
    """Coverage on OGB's ESOL: of a random fifth, and of its scaffold split's test molecules."""
    table = ogb(molecules / "ogbg_molesol")
    target, drawn = table.columns[0], np.random.default_rng(0).permutation(len(table)) % 5 == 0
    for split, is_test in (("random", drawn), ("scaffold", table["split"] == "test")):
        for method in ("gntk", "blend"):
            settings = {"save_model": True, "classifier": "ridge"}
            found = compare(table[~is_test], [method], folds=2, target=target, settings=settings)
            ends = found.models[method].predict(table[is_test])[["lower_90", "upper_90"]].to_numpy()
            inside = table[target][is_test].between(*ends.T)
            print(f"{split} | {method} | covers {inside.mean():.3f} of {len(inside)}", end=" | ")
            print(f"mean width {np.diff(ends).mean():.2f}", flush=True)


def nci1(molecules: Path) -> None:
    arch = Architecture(blocks=4, aggregate="mean", jumping_knowledge=True)
    for count in (200, None):
        show("nci1", "nci1", "gntk", {"landmarks": count}, arch=arch, classifier="ridge")


def hiv(molecules: Path) -> None:
    settings = {"protocol.split": "scaffold", "task.metric": "roc_auc"}
    for method, own in (("gntk", {"landmarks": 100}), ("morgan_forest", {})):
        start = time.perf_counter()
        reading = {"target": "HIV_active", "skip_invalid": True}
        show("HIV", molecules / "HIV.csv", method, settings | own, folds=5, **reading)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # in GB, on Linux
        print(f"{time.perf_counter() - start:.0f} s with reading; the peak so far is {peak:.1f} GB")


def qm9(molecules: Path) -> None:
    """The file has no labels, so the target is the length of each SMILES."""
    smiles = pd.read_csv(molecules / "qm9_smiles.csv").filter(regex="(?i)smiles").iloc[:, 0]
    times = []
    for count in (10_000, 100_000):
        some = smiles.sample(count, random_state=0)
        graphs = load_graphs(some.tolist(), labels=some.str.len() + 0.5)
        found = show(f"{count:,}", graphs, "gntk", {"landmarks": 100}, folds=3, classifier="ridge")
        times.append(found.seconds["total"] - found.seconds["compile"])
    print(f"ten times the molecules cost {times[1] / times[0]:.1f} times as much")


MEASURES = {f.__name__: f for f in (racing, blend, intervals, nci1, hiv, qm9)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=MEASURES)
    parser.add_argument("--molecules", type=Path, default=Path(), help="has OGB's folders and CSVs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "stereochemistry")
    for name in options.measures:
        MEASURES[name](options.molecules)


if __name__ == "__main__":
    main()
