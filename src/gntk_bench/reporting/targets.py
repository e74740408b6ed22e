"""Scores target by target."""

from collections.abc import Sequence

from gntk_bench.reporting.contest import Contest
from gntk_bench.reporting.settings import metric_name
from gntk_bench.reporting.table import Table


def target_tables(contests: Sequence[Contest]) -> list[Table]:
    """For each data set with several targets, each one's score."""
    tables: list[Table] = []
    for contest in (contest for contest in contests if contest.leader.result.targets):
        metric = contest.leader.result.metric
        rows = [
            [target, *(run.mean_text(metric, target) for run in contest.runs)]
            for target in contest.leader.result.targets or ()
        ]
        title = f"{contest.name.title}: {metric_name(metric)} for each target"
        header = ["target", *(run.short for run in contest.runs)]
        caption = "Means over the folds. Elsewhere, a score is the mean over these targets."
        tables.append(Table(f"targets-{len(tables) + 1}", title, caption, header, rows))
    return tables
