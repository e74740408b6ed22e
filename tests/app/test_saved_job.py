"""A job's folder, as a place to run in and as a record to run from."""

import json
import shutil

import yaml

from tests.app.conftest import SMALL


def test_paths_start_where_the_command_was_typed_under_chdir(command, tmp_path):
    files = {
        "set.smi": (f"{'C' * n}O" for n in range(1, 25)),
        "labels.txt": (f"{n}.5" for n in range(24)),
        "folds.txt": "ab" * 12,
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    job = "dataset=file dataset.path=set.smi dataset.labels=labels.txt protocol.file=folds.txt"
    done = command(*job.split(), "cache.folder=kernels", "method=wl", "hydra.job.chdir=true")
    assert done.status == 0, done.err
    assert len(list(tmp_path.glob("kernels/**/values.npy"))) > 0
    assert command(*job.split(), "method=wl").results[-1]["reused"]


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


def test_a_jobs_own_config_runs_it_again(command, tmp_path):
    (tmp_path / "mine/method").mkdir(parents=True)
    (tmp_path / "mine/method/my_wl.yaml").write_text("defaults: [wl, _self_]\nheights: [1]")
    job = "experiment=quickstart", "method=my_wl", "arch=gcn", "+search.blocks=[1,2]", *SMALL
    command("--config-dir", "mine", *job, "hydra.sweep.dir=out")
    first, saved = result_in(tmp_path / "out/0"), tmp_path / "out/0/.hydra"
    for given in ([saved / "config.yaml"], ["-cp", "out/0/.hydra"], [f"--config-dir={saved}"]):
        done = command(*given, "hydra.run.dir=again")
        assert "That job is: gntk-bench --config-dir mine arch=gcn method=my_wl " in done.err
        again = result_in(tmp_path / "again")
        assert [again[key] for key in ("job", "config")] == [first["job"], first["config"]]

    shutil.copy(saved / "config.yaml", tmp_path / "alone.yaml")
    command("alone.yaml").assert_one_line_error("hydra.yaml beside it")


def test_the_saved_values_count_and_keys_added_since_leave_the_job_the_same(command, tmp_path):
    command("method=bag_of_nodes", "recipe=short", "hydra.run.dir=job", *SMALL)
    first, saved = result_in(tmp_path / "job"), tmp_path / "job/.hydra"
    config = yaml.safe_load((saved / "config.yaml").read_text())
    del config["recipe"]["validation"], config["landmarks"]
    (saved / "config.yaml").write_text(yaml.safe_dump(config | {"seed": 3}))
    record = (saved / "hydra.yaml").read_text()
    (saved / "hydra.yaml").write_text(record.replace("recipe: short", "recipe: default"))
    command(saved / "config.yaml", "hydra.run.dir=again")
    assert result_in(tmp_path / "again")["config"] == first["config"] | {"seed": 3}
