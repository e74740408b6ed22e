import os
import subprocess
import sys
import zipfile


def test_the_wheel_runs_outside_the_checkout(tmp_path, pytestconfig):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=pytestconfig.rootpath, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    command = [sys.executable, "-m", "gntk_bench", "backend=torch", "dataset.graphs=45"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "gntk accuracy" in output
    (hydra_config,) = tmp_path.glob("outputs/*/*/.hydra/hydra.yaml")
    assert str(site / "gntk_bench/conf") in hydra_config.read_text()
    assert (site / "hydra_plugins/gntk_bench_configs.py").is_file()
    assert (site / "gntk_bench/data/checksums.json").is_file()
