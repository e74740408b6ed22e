"""Pin a release: write its surface, and a folder of what it stores, from generated graphs.

With the release's `src` first on PYTHONPATH:

    python -m tests.release.record tests/release/COMMIT
"""

import io
import json
import os
import sqlite3
import sys
import zipfile
from contextlib import chdir, closing, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from gntk_bench.app import cli
from gntk_bench.evaluation.checkpoint import Checkpoint
from tests.release import surface

FOLDER = "/FOLDER"  # stands for the folder in which the commands ran
COMMON = "protocol.folds=2 protocol.grid_size=4 threads=1 cache.folder=cache"
MOTIFS = f"dataset.graphs=30 arch.blocks=2 {COMMON}"
MOLECULES = f"dataset=file dataset.path=molecules.csv arch.blocks=2 {COMMON}"
TRAINING = "recipe.epochs=2 recipe.steps_per_epoch=2 recipe.width=8"
RULES = "arch.aggregate=[sum,{_target_:gntk_bench.propagation.chebyshev,order:1}]"

FINISHED = {
    "svm": f"{MOLECULES} dataset.target=kind protocol.scalings=[cosine] save_model=true",
    "ridge": f"{MOLECULES} dataset.target=size classifier=ridge {RULES} save_model=true "
    "protocol.scalings=[mean_diagonal]",
    "gnn": f"{MOLECULES} dataset.target=kind method=gnn {TRAINING} save_model=true",
    "twin": f"{MOLECULES} dataset.target=size method=twin {TRAINING} save_model=true",
    "paper": f"{MOTIFS} protocol=paper search=quick arch.pool=mean",
    "skipping": f"{MOLECULES} dataset.path=gaps.csv dataset.skip_invalid=true subsample=20",
    "nngp": f"{MOTIFS} method=nngp",
    "study": "dataset=pairs study=expressivity method=wl cache.enabled=false",
    **{
        name: f"{MOLECULES} dataset.target=size classifier=ridge method={name} {more}"
        for name, more in {
            "wl": "method.heights=[2,1]",
            "wl_oa": "method.heights=[2]",
            "bag_of_nodes": "",
            "awl": "method.samples=200",
            "retgk": "method.steps=5",
        }.items()
    },
    "retgk_approximate": f"{MOTIFS} method=retgk method.exact_up_to=0 classifier=ridge",
}
# Each command, and the checkpoint after which it is stopped.
STOPPED = {
    "stopped_selecting": (f"{MOTIFS} seed=1", 9),
    "stopped_refitting": (f"{MOTIFS} seed=2", 14),
    "stopped_training": (f"{MOTIFS} method=gnn {TRAINING}", 8),
}


def run(*arguments):
    with mock.patch("sys.argv", ["gntk-bench", *arguments]), redirect_stdout(io.StringIO()) as out:
        cli.main()
    return out.getvalue()


def write_inputs():
    ends = {"O": "ol", "=N": "imine", "(C)Cl": "chloride"}
    rows = [
        (f"{'C' * n}{end}", kind, n + len(end) / 4)
        for n in range(1, 9)
        for end, kind in ends.items()
    ]
    lines = [",".join(map(str, row)) for row in rows]
    Path("molecules.csv").write_text("\n".join(["smiles,kind,size", *lines]))
    sizes = [f"{smiles},{size}" for smiles, _, size in rows]
    Path("gaps.csv").write_text("\n".join(["smiles,size", "X,1.5", *sizes]))
    Path("new.csv").write_text("smiles\nCCCO\nOCC=N\nBrC#CCl\nc1ccccc1\n")


def run_until_stopped(arguments, checkpoints):
    written, write = [], Checkpoint.write_if_due

    def write_and_stop(checkpoint, state):
        checkpoint._due = 0
        write(checkpoint, state)
        written.append(state)
        if len(written) == checkpoints:
            raise RuntimeError("stopped")

    with mock.patch.object(Checkpoint, "write_if_due", write_and_stop), suppress(SystemExit):
        run(*arguments)
    assert len(written) == checkpoints


def run_jobs():
    """Returns each job's command. What the release printed for it goes under `expected/`."""
    write_inputs()
    Path("expected").mkdir()
    for name, command in FINISHED.items():
        run(*command.split(), f"hydra.run.dir=jobs/{name}")
        if "save_model" in command:
            run("predict", f"jobs/{name}/model", "new.csv", "-o", f"expected/{name}.csv")
    for name, (command, checkpoints) in STOPPED.items():
        run(*command.split(), f"hydra.run.dir=jobs/{name}", "tracking.experiment=whole")
        run_until_stopped(command.split(), checkpoints)
    run("report", "--out", "expected/report")
    return FINISHED | {name: command for name, (command, _) in STOPPED.items()}


def archive(folder, target):
    """The store goes in as SQL, so that its absolute paths can be rewritten."""
    with closing(sqlite3.connect(folder / "mlflow.db")) as store:
        (folder / "mlflow.sql").write_text("\n".join(store.iterdump()))
    left_out = {".db", ".lock", ".log", ".png", ".pdf", ".html", ".tex", ".md"}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as packed:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            unwanted = {".hydra", "outputs", "locks", "logged"} & set(name.parts)
            if path.is_file() and path.suffix not in left_out and not unwanted:
                packed.writestr(
                    str(name), path.read_bytes().replace(bytes(folder), FOLDER.encode())
                )


def main(target):
    target.mkdir()
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        jobs = run_jobs()
        archive(Path.cwd(), target / "stored.zip")
    usual = surface.config_keys("config")
    pins = {
        "signatures": surface.signatures(),
        "graph_set": surface.graph_set_members(),
        "commands": surface.commands(),
        "targets": surface.targets(),
        # Beyond the default config's, for each `group=option`.
        "config_keys": {
            choice: sorted(surface.config_keys(choice) - (usual if " " in choice else set()))
            for choice in surface.choices()
        },
        "jobs": jobs,
    }
    sections = (
        f'"{name}": ' + json.dumps(section).replace("]], ", "]],\n  ").replace('], "', '],\n  "')
        for name, section in pins.items()
    )
    (target / "surface.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
