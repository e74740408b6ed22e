"""Downloads, against a server on loopback."""

import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from gntk_bench.data.catalogue import PaperSource
from gntk_bench.errors import InputError


@contextmanager
def serving(folder, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GNTK_BENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        try:
            yield
        finally:
            server.shutdown()


@pytest.fixture
def damaged(shared, tmp_path):
    folder = tmp_path / "site/paper/MUTAG"
    folder.mkdir(parents=True)
    (folder / "MUTAG.txt").write_bytes((shared / "data/paper/MUTAG/MUTAG.txt").read_bytes()[:-50])
    return tmp_path / "site"


def test_a_download_is_kept_and_fetched_again_only_if_damaged(shared, tmp_path, monkeypatch):
    with serving(shared / "data", monkeypatch):
        assert len(PaperSource("MUTAG").load().graphs) == 188
        (copy,) = (tmp_path / "cache").rglob("MUTAG.txt")
        copy.write_text("1\n")
        assert len(PaperSource("MUTAG").load().graphs) == 188
    assert len(PaperSource("MUTAG").load().test_folds) == 10  # the server has gone
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(InputError, match=r"cannot download.*\$GNTK_BENCH_DATA/paper/MUTAG"):
        PaperSource("MUTAG").load()


def test_a_damaged_or_missing_download_is_refused_and_not_kept(damaged, tmp_path, monkeypatch):
    with serving(damaged, monkeypatch):
        with pytest.raises(InputError, match=r"is damaged.*try again"):
            PaperSource("MUTAG").load()
        with pytest.raises(InputError, match="HTTP 404"):
            PaperSource("PTC").load()
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_different_file_in_the_data_folder_is_refused(damaged, monkeypatch):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(damaged))
    with pytest.raises(InputError, match="not the published file"):
        PaperSource("MUTAG").load()


@pytest.mark.parametrize(
    ("name", "graphs", "classes", "nodes", "edges", "untested"),
    [
        ("MUTAG", 188, 2, 17.93, 19.79, 8),
        ("PTC", 344, 2, 25.56, 25.96, 4),
        ("NCI1", 4110, 2, 29.87, 32.30, 0),
        ("PROTEINS", 1113, 2, 39.06, 72.82, 3),
        ("IMDBBINARY", 1000, 2, 19.77, 96.53, 0),
        ("IMDBMULTI", 1500, 3, 13.00, 65.94, 0),
        ("COLLAB", 5000, 3, 74.49, 2457.22, 0),
    ],
)
def test_each_set_has_its_published_size(paper_set, name, graphs, classes, nodes, edges, untested):
    dataset = paper_set(name)
    found = dataset.graphs
    assert (len(found), len(set(found.labels))) == (graphs, classes)
    assert found.sizes.mean() == pytest.approx(nodes, abs=0.006)
    assert found.adjacency.nnz / 2 / graphs == pytest.approx(edges, abs=0.006)
    assert len({g for fold in dataset.test_folds for g in fold}) == graphs - untested
