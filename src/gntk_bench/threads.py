"""Running work that releases the GIL on several cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Value = TypeVar("Value")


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
