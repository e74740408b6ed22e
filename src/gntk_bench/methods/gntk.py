"""`method=gntk`: the kernel of each architecture in the search, exact or through landmarks."""

from collections.abc import Callable
from dataclasses import replace

from gntk_bench.errors import ImpossibleError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import LEVELS
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.engine.tiling import Shard
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.gram import Gram
from gntk_bench.methods.classifiers import Ridge
from gntk_bench.methods.embeddings import Embeddings, is_too_many_for_a_matrix
from gntk_bench.methods.gntk_passes import GNTKPasses
from gntk_bench.methods.kernel_learner import KernelLearner
from gntk_bench.methods.kernel_method import KernelMethod, KernelOptions
from gntk_bench.methods.memory import require_room_for_matrices
from gntk_bench.methods.search import Search
from gntk_bench.notes import OPTION, Note

_RIDGE_STANDS_IN = (
    "ridge was used, since an SVM's time on so many examples is not linear in them: "
    f"set {OPTION} to choose its penalties"
)


class GNTKMethod(KernelMethod):
    tangent = True
    levels = tuple(LEVELS)

    def __init__(
        self,
        search: Search,
        kernel_options: KernelOptions,
        backend: Backend,
        cache: KernelCache | None = None,
        progress: bool = False,
        landmarks: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(search.variants(), kernel_options, backend.device, backend.name, cache)
        self._kernels = [GNTK(arch, self.tangent, backend) for arch in search.architectures()]
        self._passes = GNTKPasses(self._kernels, cache, progress)
        self._landmarks, self._seed = landmarks, seed

    def kernel(self, variant: int) -> GNTK:
        return self._kernels[variant]

    def compute(self, graphs: GraphSet, log: RunLog) -> Callable[[int], Gram]:
        if self._landmarks is not None:
            embeddings = Embeddings(self._landmarks, self._seed, graphs, log)
            return lambda variant: embeddings.of(self._kernels[variant], graphs)
        self._require_room(graphs)
        gram_of = self._passes.compute(graphs, log)
        return lambda variant: gram_of(self._kernels[variant])

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> KernelLearner:
        learner = super().prepare(graphs, task, log)
        if not self._is_on_features(graphs):
            return learner
        if not isinstance(learner.classifier, Ridge):
            log.note(Note("caveat", _RIDGE_STANDS_IN, "classifier=ridge"))
            learner = replace(learner, classifier=Ridge())
        return replace(learner, on_features=True)

    def prepare_shard(self, graphs: GraphSet, index: int, count: int) -> bool:
        if self._landmarks is not None:
            raise ImpossibleError("only the exact kernel has shards: set landmarks=null")
        if graphs.are_pairs:
            raise ImpossibleError("a kernel on pairs has no shards: set shard.count=1")
        self._require_room(graphs)
        return self._passes.compute_shard(graphs, Shard(index, count))

    def can_scale_by_smallest_entry(self, gram: Callable[[], Gram]) -> bool:
        return self._landmarks is None and super().can_scale_by_smallest_entry(gram)

    def _is_on_features(self, graphs: GraphSet) -> bool:
        return self._landmarks is not None and is_too_many_for_a_matrix(graphs)

    def _require_room(self, graphs: GraphSet) -> None:
        rounds = max(kernel.arch.blocks for kernel in self._kernels)
        matrices = 1 if graphs.are_pairs else self._passes.matrices
        require_room_for_matrices(graphs, matrices, has_landmarks=True, rounds=rounds)
