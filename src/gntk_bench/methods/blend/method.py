"""The blend's kernels, computed with as much work shared as can be."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from gntk_bench.conversion.atoms import with_atom_features
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.wrappers import Radial, Scaled
from gntk_bench.methods.blend.learner import BlendLearner
from gntk_bench.methods.blend.members import Member
from gntk_bench.methods.classifiers import Ridge
from gntk_bench.methods.embeddings import Embeddings, is_too_many_for_a_matrix
from gntk_bench.methods.gntk_passes import GNTKPasses
from gntk_bench.methods.kernel_learner import KernelLearner
from gntk_bench.methods.memory import require_room_for_matrices
from gntk_bench.notes import Note

_PENALTIES = Ridge(smallest=1e-6, largest=10, count=8)


class Blend(Method):
    """Each member is a ridge. Its penalty and its weight come from held-out training graphs."""

    reads_smiles = True

    def __init__(
        self,
        members: Sequence[Any],
        backend: Backend,
        seed: int = 0,
        landmarks: int | None = None,
        cache: KernelCache | None = None,
        progress: bool = False,
    ) -> None:
        if not isinstance(members, list | tuple) or not members:
            raise InputError(f"method.members must be a list of kernels; got {members!r}")
        self._members = [Member.parse(entry, backend) for entry in members]
        if len({member.name for member in self._members}) < len(members):
            raise InputError("method.members has one of its entries twice")
        self.device, self.backend = backend.device, backend.name
        self._passes = partial(GNTKPasses, cache=cache, progress=progress)
        self._seed, self._landmarks, self._progress = seed, landmarks, progress

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> BlendLearner:
        members = self._usable(graphs, log)
        with log.stage("kernel"):
            richer = with_atom_features(graphs) if any(m.on_atoms for m in members) else graphs
        readings = [richer if member.on_atoms else graphs for member in members]
        if self._landmarks is None:
            kernels = self._exact(members, readings, log)
        else:
            kernels = self._on_landmarks(members, readings, log)
        ridges = [
            KernelLearner(
                graphs=own,
                task=task,
                classifier=_PENALTIES,
                families=[{}],
                kernels=[Scaled(kernel, "mean_diagonal" if member.laplacian else member.scaling)],
                gram_of=lambda family, matrix=matrix: matrix(),  # type: ignore[misc]
                device=self.device,
                on_features=self._landmarks is not None and is_too_many_for_a_matrix(graphs),
            )
            for member, own, (kernel, matrix) in zip(members, readings, kernels, strict=True)
        ]
        return BlendLearner(members, ridges, task, self._progress)

    def _usable(self, graphs: GraphSet, log: RunLog) -> list[Member]:
        members = [m for m in self._members if graphs.smiles is not None or not m.needs_molecules]
        if not members:
            raise ImpossibleError("each of method.members needs molecules, from SMILES or SDF")
        if left_out := len(self._members) - len(members):
            log.note(Note("choice", f"{left_out} members are for molecules, and are left out"))
        return members

    def _exact(
        self, members: list[Member], readings: list[GraphSet], log: RunLog
    ) -> list[tuple[Kernel, Callable[[], Gram]]]:
        groups: dict[GraphSet, list[GNTK]] = {}
        for member, graphs in zip(members, readings, strict=True):
            if isinstance(member.kernel, GNTK):
                groups.setdefault(graphs, []).append(member.kernel)
        passes = {graphs: self._passes(kernels) for graphs, kernels in groups.items()}
        others = {(m.kernel, m.on_atoms) for m in members if not isinstance(m.kernel, GNTK)}
        matrices = len(others) + sum(own.matrices for own in passes.values())
        require_room_for_matrices(readings[0], matrices, has_landmarks=True)
        gntks = {graphs: own.compute(graphs, log) for graphs, own in passes.items()}

        @cache
        def other(kernel: Kernel, graphs: GraphSet) -> Gram:
            with log.stage("kernel"):
                return kernel.gram(graphs)

        found = []
        for member, graphs in zip(members, readings, strict=True):
            kernel = member.kernel
            if isinstance(kernel, GNTK):
                matrix: Callable[[], Gram] = partial(gntks[graphs], kernel)
            else:
                matrix = partial(other, kernel, graphs)
            found.append(_laplacian(member, matrix, log) if member.laplacian else (kernel, matrix))
        return found

    def _on_landmarks(
        self, members: list[Member], readings: list[GraphSet], log: RunLog
    ) -> list[tuple[Kernel, Callable[[], Gram]]]:
        assert self._landmarks is not None
        embeddings = Embeddings(self._landmarks, self._seed, readings[0], log)
        found: list[tuple[Kernel, Callable[[], Gram]]] = []
        for member, graphs in zip(members, readings, strict=True):
            kernel: Kernel = member.kernel
            if member.laplacian:
                kernel = Radial(_for_distances(embeddings.around(kernel), member.scaling))
            found.append((kernel, partial(embeddings.of, kernel, graphs)))
        return found


def _for_distances(kernel: Kernel, scaling: str) -> Scaled:
    """One scale for all the graphs would cancel against the median."""
    return Scaled(kernel, "cosine") if scaling == "cosine" else Scaled(kernel, None, scale=1.0)


def _laplacian(
    member: Member, matrix: Callable[[], Gram], log: RunLog
) -> tuple[Kernel, Callable[[], Gram]]:
    scaled, gram = _for_distances(member.kernel, member.scaling), matrix()
    with log.stage("kernel"):
        radial = Radial(scaled).fit_median(scaled.scale_gram(gram))
    return radial, lambda: radial.of_gram(scaled.scale_gram(matrix()))
