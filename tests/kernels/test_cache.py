import numpy as np
import pytest

from gntk_bench.kernels.cache import Entry, KernelCache
from gntk_bench.kernels.gram import Grams


def entry(depth):
    values = np.arange((depth + 1) * 4.0).reshape(-1, 2, 2)
    return Entry(Grams(values, np.zeros((depth + 1, 3), dtype=int)), {"seconds": 1.5})


def test_an_entry_serves_its_own_depth_and_shallower_ones_from_a_memory_map(tmp_path):
    cache = KernelCache(tmp_path)
    assert cache.get("key", 3, lambda: entry(3))[1] is False
    found, was_cached = cache.get("key", 2, pytest.fail)
    assert was_cached
    assert isinstance(found.grams.values, np.memmap)
    np.testing.assert_array_equal(found.grams.values, entry(3).grams.values)
    assert found.origin == {"seconds": 1.5}
    assert cache.get("key", 4, lambda: entry(4))[1] is False
    assert cache.get("other", 1, lambda: entry(1))[1] is False


@pytest.mark.parametrize("name", ["values.npy", "positions.npy", "stack.json"])
@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-2] + b"\x07" + b[-1:]])
def test_a_damaged_entry_is_recomputed(tmp_path, name, damage):
    cache = KernelCache(tmp_path)
    cache.get("key", 1, lambda: entry(1))
    (path,) = tmp_path.rglob(name)
    path.write_bytes(damage(path.read_bytes()))
    found, was_cached = cache.get("key", 1, lambda: entry(1))
    assert not was_cached
    np.testing.assert_array_equal(found.grams.values, entry(1).grams.values)


def test_a_full_disk_leaves_no_entry_and_loses_no_result(tmp_path, monkeypatch, caplog):
    def save(path, array):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", save)
    found, _ = KernelCache(tmp_path).get("key", 1, lambda: entry(1))
    np.testing.assert_array_equal(found.grams.values, entry(1).grams.values)
    assert not list(tmp_path.rglob("*.npy"))
    assert "No space left" in caplog.text


def test_an_unusable_folder_loses_no_result(tmp_path, caplog):
    (tmp_path / "file").touch()
    found, was_cached = KernelCache(tmp_path / "file").get("key", 1, lambda: entry(1))
    assert (found.grams.values.shape, was_cached) == ((2, 2, 2), False)
    assert "could not be cached" in caplog.text
