"""How many cores to use, and running work that releases the GIL on them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

from gntk_bench.errors import require_integer

Item = TypeVar("Item")
Value = TypeVar("Value")

_ROWS_WORTH_A_THREAD = 2**14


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


def workers_for(rows: int) -> int:
    """How many threads a few array operations on this many rows can keep busy."""
    return max(1, min(torch.get_num_threads(), rows // _ROWS_WORTH_A_THREAD))


def share_out(count: int, parts: int) -> list[range]:
    """`range(count)`, in consecutive parts of nearly one length."""
    return [range(*ends) for ends in pairwise(count * k // parts for k in range(parts + 1))]
