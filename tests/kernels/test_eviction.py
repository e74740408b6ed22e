import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from gntk_bench.errors import InputError
from gntk_bench.kernels.cache import Entry, KernelCache
from gntk_bench.kernels.eviction import SECONDS_TO_KEEP_TILES
from gntk_bench.kernels.gram import Grams

ENTRY_GB = 8 * 100 * 100 / 1e9


def entry(key):
    values = np.full((1, 100, 100), float(ord(key)))
    return Entry(Grams(values, np.zeros((1, 3), dtype=int)), {})


def use(cache, key):
    return cache.get(key, 1, lambda: entry(key))[0].grams.values


def kept(cache):
    return "".join(key for key in "abcdefgh" if cache.has(key, 1))


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


@pytest.fixture
def cache(tmp_path):
    return KernelCache(tmp_path, max_gb=2.5 * ENTRY_GB)


@pytest.fixture
def fork(needs):
    needs("fork" in multiprocessing.get_all_start_methods(), "a fresh process is too slow")
    return multiprocessing.get_context("fork")


def test_the_entry_that_was_used_longest_ago_goes_first(cache):
    for key, seconds in (("a", 20), ("b", 10)):
        use(cache, key)
        age(cache.folder / "v1" / key / "1", seconds)
    use(cache, "a")
    use(cache, "c")
    assert kept(cache) == "ac"


def test_without_a_limit_nothing_is_evicted(tmp_path):
    cache = KernelCache(tmp_path)
    for key in "abcd":
        use(cache, key)
    assert kept(cache) == "abcd"


def test_an_entry_stays_while_any_view_of_it_lives(cache):
    view = np.asarray(use(cache, "a"))[0, :2]
    for key in "bcd":
        use(cache, key)
    assert kept(cache) == "ad"
    del view
    use(cache, "e")
    assert kept(cache) == "de"
    assert not list(cache.folder.rglob("reader-*"))


def test_another_process_holds_its_entry_until_it_is_killed(cache, fork):
    def read():
        values = use(cache, "a")
        opened.set()
        time.sleep(60 + values.size)

    opened = fork.Event()
    reader = fork.Process(target=read)
    reader.start()
    try:
        assert opened.wait(30)
        for key in "bcd":
            use(cache, key)
        assert kept(cache) == "ad"
    finally:
        reader.kill()
        reader.join()
    use(cache, "e")
    assert kept(cache) == "de"


def test_eviction_neither_waits_for_a_job_that_computes_nor_touches_its_files(cache):
    def slowly():
        started.set()
        assert finish.wait(30)
        return entry("a")

    started, finish = Event(), Event()
    use(cache, "a")
    with ThreadPoolExecutor() as pool:
        deeper = pool.submit(cache.get, "a", 2, slowly)
        assert started.wait(30)
        for key in "bcd":
            use(cache, key)
        during = kept(cache)
        finish.set()
    assert (during, deeper.result()[1], cache.has("a", 2)) == ("ad", False, True)


def test_processes_that_read_write_and_evict_at_once_get_whole_entries(cache, fork, caplog):
    def work(seed):
        hits = []
        for key in np.random.default_rng(seed).choice(list("abcdefgh"), 60):
            found, was_cached = cache.get(key, 1, lambda key=key: entry(key))
            time.sleep(0.001)
            assert cache.has(key, 1)
            assert (found.grams.values == ord(key)).all()
            hits.append(was_cached)
        assert 0 < sum(hits) < 60 - 8
        assert not caplog.records

    workers = [fork.Process(target=work, args=(seed,)) for seed in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
    use(cache, "i")
    files = (path for path in cache.folder.rglob("*") if path.is_file())
    assert sum(path.stat().st_size for path in files) <= cache.max_gb * 1e9


def test_tiles_count_and_are_kept_until_they_are_abandoned(cache):
    tiles = cache.tiles("z", 1)
    tiles.mkdir(parents=True)
    (tiles / "some.npz").write_bytes(bytes(int(ENTRY_GB * 1e9)))
    age(tiles, SECONDS_TO_KEEP_TILES - 60)
    use(cache, "a")
    use(cache, "b")
    assert (kept(cache), (tiles / "some.npz").exists()) == ("b", True)
    age(tiles, SECONDS_TO_KEEP_TILES + 60)
    use(cache, "c")
    assert (kept(cache), (tiles / "some.npz").exists()) == ("bc", False)


def test_a_killed_jobs_draft_is_evicted(cache):
    use(cache, "a")
    draft = (cache.folder / "v1/a/1").rename(cache.folder / "v1/a/draft")
    age(draft, 10)
    use(cache, "b")
    use(cache, "c")
    assert (kept(cache), draft.exists()) == ("bc", False)


def test_an_entry_larger_than_the_limit_is_not_stored_and_evicts_nothing(cache, caplog):
    use(cache, "a")
    large = Entry(Grams(np.ones((3, 100, 100)), np.zeros((3, 3), dtype=int)), {})
    assert cache.get("b", 1, lambda: large)[0] is large
    assert kept(cache) == "a"
    assert "cache.max_gb is 0.0002" in caplog.text


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "20"])
def test_an_impossible_limit_is_refused(tmp_path, limit):
    with pytest.raises(InputError, match=r"cache\.max_gb"):
        KernelCache(tmp_path, limit)
