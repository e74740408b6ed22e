"""Runs on the same folds: which leads, and which of their differences are clear.

The verdict, the marks in the tables and the paired tables all take their answers from here.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from gntk_bench.reporting.grouping import comparable
from gntk_bench.reporting.names import Name, name_sets
from gntk_bench.reporting.paired import LEVEL, Difference, holm, over_folds, over_graphs
from gntk_bench.reporting.run import Run
from gntk_bench.reporting.settings import architectures_tried
from gntk_bench.results import Result

#: The methods that one architecture gives.
MATCHED = ("gntk", "twin", "gnn")
#: Shown beside the score where the classes are unbalanced.
FOR_UNBALANCED = ("roc_auc", "average_precision")
_UNBALANCED = 1.5  # the commonest class over the rarest


@dataclass(frozen=True, eq=False)
class Pair:
    """Two runs of one contest."""

    first: Run
    second: Run

    @cached_property
    def difference(self) -> Difference:
        """Over the folds; or over the test graphs, if there is one fold or all say the same."""
        a, b, folds = self.first, self.second, self.first.partition
        tested = sum(len(fold.test) for fold in folds)
        share = tested / sum(fold.train_size for fold in folds)
        found = over_folds(a.by_fold - b.by_fold, share)
        if found.error is not None or a.by_resample is None or b.by_resample is None:
            return found
        resampled = a.by_resample.mean(axis=0) - b.by_resample.mean(axis=0)
        return over_graphs(found.mean, resampled, tested, share, (a.by_seed, b.by_seed))

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.difference.interval(100 if self.first.has_classes else np.inf)

    @property
    def excludes_zero(self) -> bool:
        """Before any allowance for other comparisons."""
        return _is_small(self.difference.p)

    @property
    def is_matched(self) -> bool:
        """Two of the network, the twin and the kernel of one architecture."""
        a, b = (run.result.config for run in (self.first, self.second))
        methods = {self.first.method, self.second.method}
        same = architectures_tried(a) == architectures_tried(b)
        return len(methods) == 2 and methods <= set(MATCHED) and same

    @property
    def is_on_one_machine(self) -> bool:
        return len({*self.first.machines, *self.second.machines}) == 1


@dataclass(frozen=True, eq=False)
class Contest:
    """`runs` have the same graphs, labels, folds, task and protocol, and the best is first."""

    runs: list[Run]

    @property
    def leader(self) -> Run:
        return self.runs[0]

    @property
    def name(self) -> Name:
        return self.leader.name

    @cached_property
    def pairs(self) -> list[Pair]:
        """All of them, each with its better run first. The leader's come first."""
        return [Pair(a, b) for a, b in combinations(self.runs, 2)]

    @property
    def challenges(self) -> list[Pair]:
        """The leader against each of the others."""
        return self.pairs[: len(self.runs) - 1]

    def p(self, pair: Pair) -> float | None:
        """Adjusted for the contest's other comparisons."""
        return self._adjusted[frozenset((pair.first, pair.second))]

    def is_clear(self, pair: Pair) -> bool:
        return _is_small(self.p(pair))

    @property
    def tied(self) -> list[Run]:
        """The others that could be the best: they are not clearly behind any run."""
        behind = {pair.second for pair in self.pairs if self.is_clear(pair)}
        return [run for run in self.runs[1:] if run not in behind]

    @property
    def class_shares(self) -> list[float]:
        """Among the test graphs, the commonest first; empty for regression."""
        if not self.leader.has_classes:
            return []
        labels = [label for fold in self.leader.partition for label in fold.labels]
        counts = Counter(x for x in np.array(labels, dtype=object).flat if x is not None)
        return [count / counts.total() for _, count in counts.most_common()]

    @property
    def is_unbalanced(self) -> bool:
        shares = self.class_shares
        return bool(shares) and shares[0] >= _UNBALANCED * shares[-1]

    @cached_property
    def _adjusted(self) -> dict[frozenset[Run], float | None]:
        """Holm's correction over all pairs, since any run could have come first. Two exceptions:

        A network and its kernel are the question asked beforehand, so such pairs count only each
        other. And a leader that is ahead of every rival has met the largest of those p-values,
        which already pays for its having been picked.
        """
        adjusted: dict[Pair, float | None] = {}
        for family in (self.pairs, [pair for pair in self.pairs if pair.is_matched]):
            adjusted |= zip(family, holm([pair.difference.p for pair in family]), strict=True)
        plain = [p for pair in self.challenges if (p := pair.difference.p) is not None]
        if len(plain) == len(self.challenges):
            adjusted |= {pair: min(adjusted[pair] or 0.0, max(plain)) for pair in self.challenges}
        return {frozenset((pair.first, pair.second)): p for pair, p in adjusted.items()}


def contests(results: Sequence[Result]) -> list[Contest]:
    """Of results that are the same job, the first counts."""
    sets, found = comparable(results), []
    for models, names in zip(sets, name_sets(sets), strict=True):
        runs = [Run(name, seeds) for name, seeds in zip(names, models, strict=True)]
        found.append(Contest(sorted(runs, key=lambda run: (-round(run.merit, 12), run.seconds))))
    return found


def _is_small(p: float | None) -> bool:
    return p is not None and p < 1 - LEVEL
