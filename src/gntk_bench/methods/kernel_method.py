"""Any graph kernel, under any classifier."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
import torch

from gntk_bench.devices import hardware
from gntk_bench.errors import require_choice
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import Entry, KernelCache
from gntk_bench.kernels.gram import Gram, Grams
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.wrappers import SCALINGS, Scaled
from gntk_bench.methods.classifiers import Classifier
from gntk_bench.methods.kernel_learner import KernelLearner
from gntk_bench.notes import Note
from gntk_bench.sparse import inverse

_FLOAT32_RANGE = 1e30  # libsvm caches the kernel in float32, and multiplies it by up to C
_STAND_IN = (
    "a kernel's smallest entry is unknown, or too near zero to scale by; mean_diagonal stood in"
)


@dataclass(frozen=True)
class KernelOptions:
    """What every kernel method is given besides its own settings."""

    classifier: Classifier
    scalings: Sequence[str] = ("mean_diagonal", "cosine")

    def __post_init__(self) -> None:
        for scaling in self.scalings or [""]:
            require_choice("protocol.scalings", scaling, SCALINGS)


class KernelMethod(Method):
    """A family is one variant of the kernel under one scaling; its steps are the classifier's.

    Args:
        variants: the settings that tell each variant from the others.
    """

    def __init__(
        self,
        variants: list[dict[str, Any]],
        options: KernelOptions,
        device: torch.device,
        backend: str,
        cache: KernelCache | None = None,
    ) -> None:
        self.device, self.backend = device, backend
        self._variants, self._options, self._cache = variants, options, cache

    @abstractmethod
    def kernel(self, variant: int) -> Kernel: ...

    @abstractmethod
    def compute(self, graphs: GraphSet, log: RunLog) -> Callable[[int], Gram]:
        """Do the work that the variants share. The result gives each one's `kernel.gram`."""

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> KernelLearner:
        gram_of = lru_cache(maxsize=1)(self._noted_and_computed(graphs, log))
        pairs = list(product(range(len(self._variants)), self._options.scalings))
        with log.stage("select"):
            pairs = [(v, self._usable(name, partial(gram_of, v), log)) for v, name in pairs]
        return KernelLearner(
            graphs=graphs,
            task=task,
            classifier=self._options.classifier,
            families=[self._variants[v] | {"scaling": scaling} for v, scaling in pairs],
            kernels=[Scaled(self.kernel(v), scaling) for v, scaling in pairs],
            gram_of=lambda family: gram_of(pairs[family][0]),
            device=self.device,
        )

    def signatures(self, graphs: GraphSet, log: RunLog, seed: int) -> np.ndarray:
        """Random mixtures of each variant's rows."""
        gram_of = self._noted_and_computed(graphs, log)
        random, parts = np.random.default_rng(seed), []
        for gram in map(gram_of, range(len(self._variants))):
            weights = random.normal(size=(len(gram.values), 8))
            weights *= inverse(np.sqrt(gram.values.diagonal().clip(min=0)))[:, None]
            mixed = gram.values @ weights
            parts.append(mixed[gram.positions] / (np.abs(mixed).mean() or 1.0))
        return np.hstack(parts)

    def can_scale_by_smallest_entry(self, gram: Callable[[], Gram]) -> bool:
        values = gram().values
        return bool(values.min() * _FLOAT32_RANGE > values.max())

    def _usable(self, scaling: str, gram: Callable[[], Gram], log: RunLog) -> str:
        if scaling != "smallest_entry" or self.can_scale_by_smallest_entry(gram):
            return scaling
        log.note(Note("caveat", _STAND_IN))
        return "mean_diagonal"

    def _noted_and_computed(self, graphs: GraphSet, log: RunLog) -> Callable[[int], Gram]:
        kernel = self.kernel(0)
        log.note(*graphs.unread(type(self).__name__, kernel.ignores), *kernel.caveats(graphs))
        return self.compute(graphs, log)


def through_the_cache(
    cache: KernelCache | None, key: str, depth: int, compute: Callable[[], Grams], log: RunLog
) -> Grams:
    """What `compute` gives, from the cache if it is there. Call it in the `kernel` stage."""

    def timed() -> Entry:
        start, before = log.now(), log.seconds["kernel"]
        grams = compute()
        earlier_work = log.seconds["kernel"] - before  # of other attempts and shards
        seconds = round(log.now() - start + earlier_work, 4)
        origin = {"seconds": seconds, "blocks": depth, **hardware(log.device)}
        return Entry(grams, origin | {"by": log.author})

    if cache is None:
        return compute()
    entry, was_cached = cache.get(key, depth, timed, lambda: log.paused("kernel"))
    if was_cached:
        log.add_cached(entry.origin)
    return entry.grams
