import gc
import logging
import os
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
GROUPS = {"sweep": "sweep", "template": "sweep"} | dict.fromkeys(
    ("launch", "server", "browser"), "processes"
)

# Workers and commands inherit these before they load their libraries. Tests run side by side, so
# each gets one thread unless it asks, and a thread that waits must not spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# glibc would otherwise hand every large array back to the system, and fault it in again.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**30))
gc.set_threshold(200_000)  # with torch and MLflow loaded, each full collection takes a while

torch = import_module("torch")

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
    with suppress(ImportError):  # the variable counts on import, and some tests unset it
        import_module("gntk_bench.kernels.backends.triton_backend")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all the tests that share a slow fixture, so that it is made once.

    The largest group starts first. It needs few of Numba's loops, which the other worker compiles.
    """
    for item in items:
        if item.get_closest_marker("xdist_group"):
            continue
        if groups := [GROUPS[name] for name in item.fixturenames if name in GROUPS]:
            item.add_marker(pytest.mark.xdist_group(min(groups)))
        elif "triton" in item.name or item.path.parent.name == "data":
            item.add_marker(pytest.mark.xdist_group("uncompiled"))


def require(available, reason):
    """Skip on a machine that lacks something. CI must lack nothing."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def needs():
    return require


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), f"the reference values and real data are not at {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def paper_set(shared):
    from gntk_bench.data.catalogue import PaperSource

    @cache
    def load(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
            return PaperSource(name).load()

    return load


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test reads the user's settings, writes to their cache or reaches a real site."""
    for name in ("GNTK_BENCH_DATA", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GNTK_BENCH_MIRROR", "unset://")
    level, handlers = logging.root.level, logging.root.handlers[:]
    yield
    logging.root.setLevel(level)  # Hydra's would go on writing to this test's closed streams
    logging.root.handlers = handlers


@pytest.fixture
def two_threads():
    from gntk_bench.threads import using_threads

    with using_threads(2):
        yield


@pytest.fixture
def computed_tiles(monkeypatch):
    """Gives the number of tiles computed since it was last asked, but for a warm-up's."""
    from gntk_bench.kernels.engine.filling import TiledMatrix

    counts, compute = [], TiledMatrix._compute

    def counting(matrix, numbers, *rest):
        counts.append(len(numbers) * (len(matrix.rows.order) > 2))
        return compute(matrix, numbers, *rest)

    monkeypatch.setattr(TiledMatrix, "_compute", counting)
    return lambda: sum(counts.pop() for _ in list(counts))
