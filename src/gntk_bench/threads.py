"""How many cores to use, and running work that releases the GIL on them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

from gntk_bench.errors import require_integer

Item = TypeVar("Item")
Value = TypeVar("Value")


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """In torch and BLAS alike; None leaves their own choice. Jobs may share a process."""
    if threads is None:
        yield
        return
    require_integer("threads", threads)
    before = torch.get_num_threads()
    try:
        with threadpool_limits(threads, user_api="blas"):
            torch.set_num_threads(threads)
            yield
    finally:
        torch.set_num_threads(before)


def map_in_threads(
    work: Callable[[Item], Value], items: Iterable[Item], workers: int
) -> Iterator[Value]:
    """Like `map`. Each worker has a core, so torch's own threads are off meanwhile."""
    if workers == 1:
        yield from map(work, items)
        return
    threads = torch.get_num_threads()
    executor = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield from executor.map(work, items)
    finally:
        executor.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
