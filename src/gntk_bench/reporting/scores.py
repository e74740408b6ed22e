"""The report's tables of scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from gntk_bench.reporting.paired import LEVEL, corrected_difference, holm
from gntk_bench.reporting.runs import Run, group
from gntk_bench.reporting.summary import score_text, warning_lines
from gntk_bench.reporting.table import Table

_MATCHED = ("gntk", "twin", "gnn")  # a difference is the earlier less the later


def score_tables(runs: Sequence[Run]) -> Iterator[Table]:
    """Methods by data sets: one table for each protocol."""
    for number, (protocol, some) in enumerate(group(runs, lambda run: run.protocol).items(), 1):
        models = sorted({run.model for run in some})
        header, columns = ["model"], [models]
        for data, rivals in group(some, lambda run: run.data).items():
            metric = rivals[0].result.metric
            header.append(data if metric == "accuracy" else f"{data}, {metric}")
            ours = {run.model: score_text(run.result) for run in rivals}
            columns.append([ours.get(model, "") for model in models])
            if any((theirs := {run.model: run.published for run in rivals}).values()):
                header.append(f"{data}, published")
                columns.append([theirs.get(model, "") for model in models])
        caption = "Mean ± standard deviation over the folds. The score is accuracy unless named, "
        caption += "and in percent for classes. "
        if some[0].result.selected_on_test:
            caption += "Selected on the test folds, and so optimistic."
        else:
            caption += "Selected without the test folds."
        if any(name.endswith(", published") for name in header):
            caption += (
                " Published: Du et al. (2019), Table 1 or Appendix B, with the deviations printed "
                "there. Those come from their authors' own searches and budgets, and in part from "
                "other folds; the GNTK's and GIN's were selected on the test folds."
            )
        caption = " ".join([caption, *warning_lines([run.result for run in some])])
        rows = [list(row) for row in zip(*columns, strict=True)]
        yield Table(f"scores-{number}", f"Scores under {protocol}", caption, header, rows)


def gap_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            a.data,
            a.model,
            f"{a.protocol}, {b.protocol}",
            *(_plain(r.score, r) for r in (a, b)),
            _signed(a.score - b.score, a),
        ]
        for alike in group(runs, lambda run: (run.data, run.settings)).values()
        for a, b in permutations(alike, 2)
        if a.result.selected_on_test and not b.result.selected_on_test
    ]
    header = ["data", "model", "protocols", "selected on test", "selected fairly", "gap"]
    caption = (
        "One model on the same folds, under two protocols. The gap is a difference of means, and "
        "also reflects each protocol's own scalings and grid."
    )
    return Table("gaps", "What selecting on the test folds adds", caption, header, rows)


@dataclass(frozen=True)
class _Pair:
    first: Run
    second: Run

    @property
    def is_matched(self) -> bool:
        methods = self.first.method, self.second.method
        return (
            set(methods) <= set(_MATCHED)
            and _MATCHED.index(methods[0]) < _MATCHED.index(methods[1])
            and _architectures(self.first) == _architectures(self.second)
        )

    @property
    def is_against_baseline(self) -> bool:
        is_baseline = self.second.method not in _MATCHED or self.second.result.entry
        is_gntk = self.first.method == "gntk" != self.second.method
        return is_gntk and bool(is_baseline) and not self.is_matched

    @property
    def caveats(self) -> str:
        runs = self.first, self.second
        found = {
            "selected on test": self.first.result.selected_on_test,
            "times from different hardware": len({m for run in runs for m in run.machines}) > 1,
            "a time includes a cached kernel": any(run.cached for run in runs),
            **{f"{run.model}: {run.result.warning}": run.result.warning for run in runs},
        }
        return "; ".join(caveat for caveat, applies in found.items() if applies)


def paired_tables(runs: Sequence[Run]) -> Iterator[Table]:
    comparable = group(runs, lambda run: (run.data, run.protocol)).values()
    pairs = [_Pair(*pair) for rivals in comparable for pair in permutations(rivals, 2)]
    matched = [pair for pair in pairs if pair.is_matched]
    yield _paired("matched", "Each network beside its twin and its kernel", matched)
    others = [pair for pair in pairs if pair.is_against_baseline]
    yield _paired("baselines", "The GNTK against the other methods", others)


def _paired(name: str, title: str, pairs: list[_Pair]) -> Table:
    differences = []
    for pair in pairs:
        first, second = (np.array(_by_fold(run)) for run in (pair.first, pair.second))
        folds = pair.first.result.folds
        overlap = sum(len(fold.test) for fold in folds) / sum(f.train_size for f in folds)
        differences.append(corrected_difference(first - second, overlap))
    rows = []
    for pair, found, p in zip(pairs, differences, holm([d.p for d in differences]), strict=True):
        a, b = pair.first, pair.second
        ends = () if found.margin is None else (-found.margin, found.margin)
        rows.append(
            [
                *(a.data, a.protocol, a.model, b.model, _plain(a.score, a), _plain(b.score, b)),
                _signed(found.mean, a),
                *([_signed(found.mean + end, a) for end in ends] or ["", ""]),
                "" if p is None else f"{p:.2g}",
                *(f"{run.seconds:.1f}" for run in (a, b)),
                pair.caveats,
            ]
        )
    header = ["data", "protocol", "A", "B", "score A", "score B", "A less B", "low", "high"]
    header += ["p, Holm", "seconds A", "seconds B", "caveats"]
    caption = (
        f"Paired over the same folds. Low and high bound a {LEVEL:.0%} confidence interval, "
        "corrected for overlapping training sets (Nadeau and Bengio 2003); they are blank where "
        "the difference is the same in every fold. Only p is also corrected, by Holm's method, for "
        f"the number of comparisons in this table ({len(pairs)})."
    )
    return Table(name, title, caption, header, rows)


def _by_fold(run: Run) -> list[float]:
    values = (fold.metrics[run.result.metric] for fold in run.result.folds)
    return [run.unit * (np.nan if value is None else value) for value in values]


def _architectures(run: Run) -> dict:
    return run.result.config["arch"] | run.result.config["search"]


def _plain(value: float, run: Run) -> str:
    return _signed(value, run).removeprefix("+")


def _signed(value: float, run: Run) -> str:
    return f"{value:+.1f}" if run.unit == 100 else f"{value:+#.3g}"
