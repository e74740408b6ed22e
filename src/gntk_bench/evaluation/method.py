"""What a protocol asks of a method. Test labels never cross this line."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch

from gntk_bench.errors import ImpossibleError
from gntk_bench.evaluation.bound import Bound
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.records import Candidate, Fitted, Problem, Screening, Trial
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.notes import Note


class Learner(ABC):
    """A method, prepared for one set of graphs and one task.

    Its candidates come in families: one training run passes through all of a family's steps,
    which are a network's epochs or an SVM's values of C. It gets all its problems at once, so
    that it can share work among them, and yields each answer as soon as it has it, so that the
    answer can be checkpointed.

    Attributes:
        families: each family's settings.
    """

    families: Sequence[dict[str, Any]]

    @property
    def validates(self) -> bool:
        """Whether it holds a problem's `validation` examples out itself, to know when to stop."""
        return False

    @property
    def only_candidate(self) -> Candidate | None:
        """If there is nothing for a protocol to choose, so that it can go straight to `fit`."""
        return None

    def screen(self, family: int, problems: Sequence[Problem]) -> list[Screening] | None:
        """Judge a family on each problem's training set, if that is far cheaper than `search`."""
        return None

    @abstractmethod
    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        """Predict for each problem's test graphs, at every step of one family.

        Args:
            family: a position in `families`.
            problems: the splits still to be tried. No answer may depend on the other problems.

        Yields:
            One trial for each problem, in order.
        """

    @abstractmethod
    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        """Train each candidate on the problem beside it, and yield them in order."""

    def edges(self, candidate: Candidate) -> list[Note]:
        """A note if its step is the first or the last that could be tried."""
        return []

    def bound(self, family: int, labels: np.ndarray, log: RunLog) -> Bound | None:
        """Theorem 4.1's term, on all the graphs, if the family has a kernel."""
        return None


class SingleLearner(Learner):
    """One that leaves nothing for a protocol to choose."""

    families = ({},)

    @property
    def only_candidate(self) -> Candidate:
        return Candidate(0, {})

    @abstractmethod
    def train(self, problems: Sequence[Problem]) -> Iterator[Fitted]: ...

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        for problem, fitted in zip(problems, self.train(problems), strict=True):
            yield Trial([{}], fitted.predict(problem.test)[None], settings=fitted.settings)

    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        return self.train(problems)


class Method(ABC):
    """A method's settings. Nothing changes it once it is built.

    Attributes:
        device: where it computes.
        backend: the name of what computes it.
        saveable: whether `Fitted.export` gives a model.
        reads_smiles: whether it reads more of a molecule than its graph.
        has_heads: whether it learns several targets together. If not, it gets one at a time.
        levels: what its examples may be.
    """

    device: torch.device
    backend: str
    saveable: bool = True
    reads_smiles: bool = False
    has_heads: bool = False
    levels: tuple[str, ...] = ("graph",)

    @abstractmethod
    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> Learner:
        """Do the work that needs no labels. `graphs` has none. Notes and times go to `log`."""

    def with_recipes(self, grid: Mapping[str, Sequence[Any]]) -> Self:
        """A copy that also tries these values of the recipe's fields, if it reads a recipe."""
        return self

    def prepare_shard(self, graphs: GraphSet, index: int, count: int) -> bool:
        """Do one of `count` parts of `prepare`, for another job to find. True if none is left."""
        return True

    def signatures(self, graphs: GraphSet, log: RunLog, seed: int) -> np.ndarray:
        """`[graphs, k]` rows, which are equal for graphs that no candidate can tell apart."""
        raise ImpossibleError(f"{type(self).__name__} has no signatures, so cannot be studied")
