"""The report's tables of scores."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations, starmap

from gntk_bench.reporting.contest import FOR_UNBALANCED, MATCHED, Contest, Pair
from gntk_bench.reporting.grouping import group
from gntk_bench.reporting.paired import LEVEL
from gntk_bench.reporting.published import published
from gntk_bench.reporting.run import Run
from gntk_bench.reporting.settings import INCIDENTAL, metric_name, model_settings, without
from gntk_bench.reporting.summary import spread_note, warning_lines
from gntk_bench.reporting.table import Marked, Table
from gntk_bench.reporting.verdict import speed_ratio


def score_tables(contests: Sequence[Contest]) -> Iterator[Table]:
    """Methods by data sets: one table for each protocol."""
    by_protocol = group(contests, lambda contest: contest.name.protocol)
    for number, (protocol, some) in enumerate(by_protocol.items(), start=1):
        runs = [run for contest in some for run in contest.runs]
        models = sorted({run.model for run in runs})
        columns = {"model": dict(zip(models, models, strict=True))}
        for contest in some:
            data, metric = contest.name.data, metric_name(contest.leader.result.metric)
            columns[f"{data}, {metric}"] = {r.model: _marked(contest, r) for r in contest.runs}
            columns[f"{data}, published"] = {r.model: published(r.result) for r in contest.runs}
        rows = [[column.get(model, "") for column in columns.values()] for model in models]
        title = f"Scores under protocol {protocol}"
        yield Table(f"scores-{number}", title, _score_caption(some, runs), list(columns), rows)


def _marked(contest: Contest, run: Run) -> str:
    if len(contest.runs) == 1:
        return run.score_text
    if run.merit >= contest.leader.merit - 1e-9:
        return Marked(run.score_text, "best")
    return Marked(run.score_text, "tied") if run in contest.tied else run.score_text


def _score_caption(contests: list[Contest], runs: list[Run]) -> str:
    on_test = runs[0].result.selected_on_test
    sentences = {
        "Bold is the best score, and italic is tied with it: not clearly behind any other.": any(
            len(contest.runs) > 1 for contest in contests
        ),
        spread_note(runs): True,
        "Scores of classes are in percent.": any(run.has_classes for run in runs),
        "For an error, lower is better.": not all(run.has_classes for run in runs),
        "Selected on the test folds, and so optimistic.": on_test,
        "Selected without the test folds.": not on_test,
        "Published: Du et al. (2019), Table 1 or Appendix B, with the deviations printed there. "
        "The baselines' come from their authors' own searches, and in part from other folds.": any(
            published(run.result) for run in runs
        ),
    }
    caption = " ".join(text for text, holds in sentences.items() if holds)
    return "\n".join([*warning_lines(runs), caption])


def unbalanced_table(contests: Sequence[Contest]) -> Table:
    metrics = ["accuracy", "balanced_accuracy", *FOR_UNBALANCED]
    rows = [
        [
            *(contest.name.title, f"{100 * contest.class_shares[0]:.1f}", run.model),
            *map(run.mean_text, metrics),
            run.one_class or "",
        ]
        for contest in contests
        if contest.is_unbalanced
        for run in contest.runs
    ]
    caption = (
        "In percent. Always predicting the commonest class has that class's share as its accuracy, "
        "and a ROC-AUC of 50. Average precision is the rarer class's, or the mean over more than "
        "two."
    )
    header = ["data", "commonest class", "model", *map(metric_name, metrics), "remarks"]
    return Table("unbalanced", "Where the classes are unbalanced", caption, header, rows)


def gap_table(contests: Sequence[Contest]) -> Table:
    def model(run: Run) -> str:
        read = without(model_settings(run.result), INCIDENTAL)
        return str((run.name.data, run.result.entry, run.method, read))

    rows = [
        [
            *(a.name.data, a.model, f"{a.name.protocol}, {b.name.protocol}"),
            *(a.number(a.score), b.number(b.score), a.number(a.score - b.score, "+")),
        ]
        for alike in group((run for contest in contests for run in contest.runs), model).values()
        for a, b in permutations(alike, 2)
        if a.result.selected_on_test and not b.result.selected_on_test
    ]
    header = ["data", "model", "protocols", "selected on test", "selected fairly", "gap"]
    caption = (
        "One model on the same folds, under two protocols. The gap is a difference of means, and "
        "also reflects each protocol's own scalings and grid."
    )
    return Table("gaps", "What selecting on the test folds adds", caption, header, rows)


def matched_table(contests: Sequence[Contest]) -> Table:
    def is_wanted(contest: Contest, pair: Pair) -> bool:
        first, second = pair.first.method, pair.second.method
        return pair.is_matched and MATCHED.index(first) < MATCHED.index(second)

    return _paired("matched", "Each kernel against its network", contests, is_wanted)


def leader_table(contests: Sequence[Contest]) -> Table:
    def is_wanted(contest: Contest, pair: Pair) -> bool:
        return pair.first is contest.leader and not pair.is_matched

    return _paired("leaders", "The best score against the other methods", contests, is_wanted)


def baseline_table(contests: Sequence[Contest]) -> Table:
    def is_wanted(contest: Contest, pair: Pair) -> bool:
        is_baseline = pair.second.method not in MATCHED or pair.second.result.entry
        is_gntk = pair.first.method == "gntk" != pair.second.method
        return is_gntk and bool(is_baseline) and not pair.is_matched

    return _paired("baselines", "The GNTK against the baselines", contests, is_wanted)


def _paired(
    name: str, title: str, contests: Sequence[Contest], is_wanted: Callable[[Contest, Pair], bool]
) -> Table:
    rows = [
        _paired_row(contest, pair)
        for contest in contests
        for pair in starmap(Pair, permutations(contest.runs, 2))
        if is_wanted(contest, pair)
    ]
    header = ["data", "model", "against", "model's score", "other's score", "difference"]
    header += ["interval from", "interval to", "adjusted p", "the model is", "speed", "caveats"]
    caption = (
        f"Paired on the same test examples. Each {LEVEL:.0%} interval is for its own row alone. "
        "The p-value, and so the finding, allow for the other comparisons on that data set."
    )
    return Table(name, title, caption, header, rows)


def _paired_row(contest: Contest, pair: Pair) -> list[str]:
    a, b, p = pair.first, pair.second, contest.p(pair)
    ends = [a.number(end, "+") for end in pair.interval] if pair.interval else ["", ""]
    standing = "better" if a.merit > b.merit else "worse"
    speed = "about the same"
    if "constant" in (a.method, b.method):
        speed = ""
    elif ratio := speed_ratio(pair):
        speed = f"{ratio[1]} times as {'fast' if ratio[0] is a else 'slow'}"
    caveats = {
        "selected on test": a.result.selected_on_test,
        "times from different hardware": not pair.is_on_one_machine,
        "a time includes a cached kernel": a.cached or b.cached,
        **{f"{run.short}: {warning}": True for run in (a, b) for warning in run.warnings},
    }
    return [
        *(contest.name.title, a.short, b.short, a.number(a.score), b.number(b.score)),
        *(a.number(pair.difference.mean, "+"), *ends, "" if p is None else f"{p:.2g}"),
        standing if contest.is_clear(pair) else "not clearly different",
        speed,
        "; ".join(caveat for caveat, applies in caveats.items() if applies),
    ]
