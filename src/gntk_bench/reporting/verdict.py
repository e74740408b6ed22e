"""The answer for each data set, in a few plain sentences."""

from collections.abc import Iterator, Sequence

from gntk_bench.reporting.contest import FOR_UNBALANCED, Contest, Pair, contests
from gntk_bench.reporting.grouping import group
from gntk_bench.reporting.paired import LEVEL
from gntk_bench.reporting.run import Run, seconds_text
from gntk_bench.reporting.settings import configuration, landmarks, metric_name
from gntk_bench.results import Result

_SAME_SPEED = 1.2  # wall-clock varies by this much from run to run
_SHORTEST = 0.01  # seconds; a ratio to anything less is noise
_LOPSIDED = 10  # times as many settings, between methods whose settings are not alike
_MOST_NAMED = 3
_FEW_FOLDS = 5
_CHANCE = ", which could be chance among this many comparisons"


def verdicts(results: Sequence[Result]) -> dict[str, str]:
    """By each data set's name: which method leads, how surely, at what cost, and any doubts.

    Runs on other folds or under another protocol get a verdict of their own. The text is plain,
    and holds names that the user chose: escape it before it goes into HTML or Markdown.
    """
    return {
        contest.name.title: " ".join([*findings(contest), *doubts(contest)])
        for contest in contests(results)
    }


def findings(contest: Contest) -> list[str]:
    """Short paragraphs, of which the first is the answer."""
    leader = contest.leader
    if len(contest.runs) == 1:
        return [f"Only {leader.short} ran on these folds, and it scores {_score(leader)}."]
    main, *matched = _discussed(contest)
    answer, evidence = _headline(contest, main)
    paragraphs: list[list[str | None]] = [[answer]]
    paragraphs += [[evidence, _speed(main), _others(contest, main)]]
    paragraphs += [[_network_or_kernel(contest, pair), _speed(pair)] for pair in matched]
    return [" ".join(filter(None, sentences)) for sentences in paragraphs]


def doubts(contest: Contest) -> list[str]:
    """Whatever undermines the findings."""
    pairs = _discussed(contest)
    runs = list(dict.fromkeys(run for pair in pairs for run in (pair.first, pair.second)))
    runs = runs or contest.runs
    sentences = [*_against_constant(contest), *_training(contest)]
    if contest.leader.result.selected_on_test:
        sentences.append(
            "Settings were selected on the test folds, so the scores are optimistic, and most so "
            "for the widest search: protocol=nested is fair."
        )
    sentences += filter(None, map(_unequal_searches, pairs))
    sentences += [
        f"The score of {run.short} is an approximation's, and the exact kernel's may differ."
        for run in runs
        if landmarks(run.result)
    ]
    folds = len(contest.leader.partition)
    if contest.tied and folds < _FEW_FOLDS and contest.leader.result.config["protocol"]["folds"]:
        sentences.append(f"With {folds} folds only a wide gap is clear: raise protocol.folds.")
    return [*sentences, *_imbalance(contest, runs[:2])]


def speed_ratio(pair: Pair) -> tuple[Run, str] | None:
    """The faster run and by how many times, if that can be told."""
    fast, slow = sorted((pair.first, pair.second), key=lambda run: run.seconds)
    ratio = slow.seconds / max(fast.seconds, _SHORTEST)
    if ratio < _SAME_SPEED:
        return None
    times = f"{ratio:.1f}" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}"
    return fast, f"{'over ' * (fast.seconds < _SHORTEST)}{times}"


def _discussed(contest: Contest) -> list[Pair]:
    """The leader with its closest rival; then the best network with its kernel, if not those."""
    if not contest.challenges:
        return []
    tied = contest.tied
    close = [pair for pair in contest.challenges if pair.second in tied]
    main = min(close, key=lambda pair: pair.excludes_zero, default=contest.challenges[0])
    matched = (pair for pair in contest.pairs if pair.is_matched)
    best = next((p for p in matched if {p.first.method, p.second.method} == {"gnn", "gntk"}), main)
    return [main] if best is main else [main, best]


def _headline(contest: Contest, pair: Pair) -> list[str]:
    a, b = pair.first, pair.second
    scores = f"{_score(a)} against {_score(b, named=False)}"
    if a.method == "constant":
        answer = "No method does better than constant, which ignores its input."
        return [answer, f"It scores {scores} for {b.short}."]
    if contest.is_clear(pair):
        return [f"{a.short} leads.", f"It scores {scores} for {b.short}, {_gap(pair)}."]
    answer = f"There is no clear difference between {a.short} and {b.short}."
    scores = f"{_score(a)} and {_score(b, named=False)}"
    return [answer, f"They score {scores}, {_gap(pair)}{_CHANCE * pair.excludes_zero}."]


def _others(contest: Contest, main: Pair) -> str | None:
    if len(contest.runs) == 2:
        return None
    tied = [run for run in contest.tied if run is not main.second]
    if not tied:
        return "The rest are clearly behind."
    return f"{_listed(tied)} {'is' if len(tied) == 1 else 'are'} not clearly behind either."


def _network_or_kernel(contest: Contest, pair: Pair) -> str:
    a, b = pair.first, pair.second
    scores = f"{_score(a, named=False)} against {_score(b, named=False)}, {_gap(pair)}"
    if contest.is_clear(pair):
        return f"Of the network and its kernel, {a.short} is ahead of {b.short}: {scores}."
    return (
        f"Of the network and its kernel, {a.short} is not clearly ahead of {b.short}: "
        f"{scores}{_CHANCE * pair.excludes_zero}."
    )


def _gap(pair: Pair) -> str:
    """Of a pair with its better run first, so that a positive number favours that one."""
    run, mean = pair.first, abs(pair.difference.mean)
    gap = f"a gap of {run.number(mean)}{' points' * run.has_classes}"
    if pair.interval is None:
        if run.by_resample is None or pair.second.by_resample is None:
            return f"{gap} (for an interval, run them again with force=true)"
        return f"{gap} (no interval, since every test example tells the same)"
    low, high = sorted(end if run.has_classes else -end for end in pair.interval)
    seeds = max(len(run.results), len(pair.second.results))
    basis = "one split" if len(run.partition) == 1 else f"{len(run.partition)} folds"
    basis += f" and {seeds} seeds" * (seeds > 1)
    return f"{gap} ({LEVEL:.0%} interval {run.number(low)} to {run.number(high)}, from {basis})"


def _speed(pair: Pair) -> str | None:
    runs = pair.first, pair.second
    if any(run.method == "constant" for run in runs):
        return None
    fast, slow = (f"{seconds_text(s)} s" for s in sorted(run.seconds for run in runs))
    unlike = "" if pair.is_on_one_machine else ", but on different hardware"
    if (ratio := speed_ratio(pair)) is None:
        return f"They take about as long ({slow}){unlike}."
    return f"{ratio[0].short} is {ratio[1]} times as fast ({fast} against {slow}){unlike}."


def _against_constant(contest: Contest) -> Iterator[str]:
    leader = contest.leader
    if leader.method == "constant":
        return
    ran = next((pair for pair in contest.challenges if pair.second.method == "constant"), None)
    pair = ran or Pair(leader, leader.as_constant())
    ahead = leader.merit > pair.second.merit + 1e-9
    clear = contest.is_clear(pair) if ran else pair.excludes_zero
    if ahead and (clear or pair.interval is None):
        return
    guess = "the commonest class" if leader.has_classes else "the mean"
    yield (
        f"{leader.short} is {'not clearly' if ahead else 'no'} better than a constant: always "
        f"predicting {guess} scores {_score(pair.second, named=False)}."
    )


def _training(contest: Contest) -> Iterator[str]:
    """A run that is behind may be so only for want of training, so every run counts."""
    stopped = {run: r for run in contest.runs for r in run.results if r.converged is False}
    for key, runs in group(stopped, lambda run: stopped[run].budget_key).items():
        if key:
            yield f"{_listed(runs)} had not converged, and may do better: raise {key}."
        else:
            yield f"{_listed(runs)} diverged: lower recipe.learning_rate."
    for text, runs in group(contest.runs, lambda run: run.one_class).items():
        if text:
            yield f"{_listed(runs)} {text.replace('predicts', 'predict') if runs[1:] else text}."


def _unequal_searches(pair: Pair) -> str | None:
    wide, narrow = sorted((pair.first, pair.second), key=_tried, reverse=True)
    alike = all("search" in run.result.reads for run in (wide, narrow))
    unequal = _tried(wide) > _tried(narrow) if alike else _tried(wide) >= _LOPSIDED * _tried(narrow)
    if not unequal or narrow.method == "constant":
        return None
    return (
        f"The searches were unequal: {wide.short} tried {_tried(wide):,} configurations, and "
        f"{narrow.short} {_tried(narrow):,}."
    )


def _tried(run: Run) -> int:
    """Architectures and recipes. A kernel's scaling and C, like an epoch, are always chosen."""
    return len(set(map(configuration, run.result.families))) or 1  # a blend lists none


def _imbalance(contest: Contest, runs: Sequence[Run]) -> Iterator[str]:
    if not contest.is_unbalanced or contest.leader.result.metric != "accuracy":
        return
    known = [metric for metric in FOR_UNBALANCED if all(run.mean_text(metric) for run in runs)]
    parts = [
        f"{metric_name(metric)} {' against '.join(f'{run.mean_text(metric)}%' for run in runs)}"
        for metric in known
    ]
    text = f"The classes are unbalanced ({contest.class_shares[0]:.0%} of the examples are in one)"
    whose = " against ".join(run.short for run in runs)
    yield f"{text}. For {whose}: {_joined(parts)}." if parts else f"{text}."


def _score(run: Run, named: bool = True) -> str:
    number = run.number(run.score) + "%" * run.has_classes
    return f"{number} {metric_name(run.result.metric)}" if named else number


def _listed(runs: Sequence[Run]) -> str:
    names = [run.short for run in runs]
    if len(names) > _MOST_NAMED + 1:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} others"]
    return _joined(names)


def _joined(words: list[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]]) if words[1:] else words[0]
