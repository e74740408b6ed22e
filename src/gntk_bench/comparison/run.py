"""The one path of every job: prepare without labels, select, score, and perhaps refit."""

import logging
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.comparison.convergence import summarise_training
from gntk_bench.comparison.final_model import final_model
from gntk_bench.comparison.job import Job
from gntk_bench.comparison.loading import Labels, Loaded
from gntk_bench.comparison.provenance import provenance
from gntk_bench.comparison.selection import summarise_selection
from gntk_bench.evaluation.checkpoint import Checkpoint
from gntk_bench.evaluation.evaluator import Evaluator
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Learner, Method
from gntk_bench.evaluation.metrics import RANKING_METRICS
from gntk_bench.evaluation.records import Outcome, Tally
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.each_target import EachTarget
from gntk_bench.notes import Note
from gntk_bench.progress import rough_time
from gntk_bench.results import CacheUse, Finished, FoldResult, Header, Result, StudyResult
from gntk_bench.saved.prediction import SavedModel
from gntk_bench.studies.study import Study

console = logging.getLogger(__name__)


def run_shard(job: Job, data: Loaded) -> bool:
    """Do this job's shard. Returns whether no other shard is missing."""
    console.info("  computing share %s of %s of the kernel", job.shard.index + 1, job.shard.count)
    return job.method.prepare_shard(data.graphs.without_labels(), job.shard.index, job.shard.count)


def run(
    job: Job, data: Loaded, header: Header, checkpoint: Checkpoint | None = None
) -> tuple[Finished, SavedModel | None]:
    """The result, and the model if the job asks for one. A study is not checkpointed."""
    log = RunLog(job.method.device, checkpoint.author() if checkpoint else None)
    log.seconds["load"] = data.seconds
    if job.settings["landmarks"] and "landmarks" not in job.reads:
        log.note(Note("unused", "only gntk, nngp and blend read landmarks"))
    log.note(*data.caveats)
    if job.study:
        return _study(job.study, job, data, header, log), None
    assert data.labels is not None

    evaluator, resumed = _prepare(job, data, data.labels, log, checkpoint)
    judges = "the test" if job.protocol.selects_on_test else "held-out training"
    console.info("  selecting settings on %s %s, and testing", judges, data.graphs.noun)
    outcomes = job.protocol.evaluate(evaluator, data.labels.splits.folds)
    scores = _scores(evaluator, outcomes)
    result = Result(
        **scores,
        **_common(job, data, header, log),
        resumed=resumed,
        selected_on_test=job.protocol.selects_on_test,
    )
    if not job.save_model:
        return result, None
    if checkpoint:  # so that a failure from here on costs none of the folds
        checkpoint.write(evaluator.state)
    console.info("  training once more, on all the %s, for the model to save", data.graphs.noun)
    return result, final_model(job.protocol, evaluator, outcomes, data.graphs)


def _study(study: Study, job: Job, data: Loaded, header: Header, log: RunLog) -> StudyResult:
    findings = study.run(data.graphs, log)
    log.note(*(Note("caveat", text) for text in findings.notes))
    return StudyResult(
        **_common(job, data, header, log),
        study=type(study).__name__.lower(),
        rows=findings.rows,
        metrics=findings.metrics,
    )


def _prepare(
    job: Job, data: Loaded, labels: Labels, log: RunLog, checkpoint: Checkpoint | None
) -> tuple[Evaluator, bool]:
    """Also returns whether it goes on from a checkpoint."""
    console.info("  preparing the method, with %s on %s", job.method.backend, job.method.device)
    learner = _learner(job.method, data.graphs.without_labels(), labels.task, log)
    saved = checkpoint.read() if checkpoint else None
    if saved:
        log.restore(saved.log)
        console.info(
            "  resuming where the job stopped: %s of work is kept, and %s of %s folds are tested",
            rough_time(sum(log.seconds.values())),
            len(saved.tally.outcomes),
            len(labels.splits.folds),
        )
    evaluator = Evaluator(
        learner=learner,
        task=labels.task,
        targets=labels.targets,
        seed=job.seed,
        log=log,
        groups=labels.splits.groups,
        checkpoint=checkpoint,
        found=saved.tally if saved else Tally(),
        progress=job.progress,
        spares_validation=data.graphs.level != "graph",
    )
    evaluator.save()
    return evaluator, saved is not None


def _learner(method: Method, graphs: GraphSet, task: Task, log: RunLog) -> Learner:
    if task.targets and not method.has_heads:
        return EachTarget(method.prepare(graphs, task.single, log), task)
    return method.prepare(graphs, task, log)


def _common(job: Job, data: Loaded, header: Header, log: RunLog) -> dict[str, Any]:
    """The fields of `Finished`, but for its metrics."""
    stages = {stage: round(seconds, 4) for stage, seconds in log.seconds.items()}
    first_cost = round(sum(entry["seconds"] for entry in log.cached), 4)
    return header.header() | {
        "job": job.identity(data.key),
        "seconds": {"total": round(sum(stages.values()), 4), **stages},
        "cache": CacheUse(used=bool(log.cached), original_seconds=first_cost, entries=log.cached),
        "notes": list(map(str, log.notes)),
        "data": data.summary,
        "provenance": provenance(job.method, log),
        "config": job.settings,
        "reads": job.reads,
    }


def _scores(evaluator: Evaluator, outcomes: list[Outcome]) -> dict[str, Any]:
    """A `_std` is over the folds, with no Bessel correction."""
    folds = [_fold(evaluator, outcome) for outcome in outcomes]
    bound, metrics = _bound(evaluator, outcomes), dict[str, float]()
    kind = "value" if evaluator.task.classes is None else "class"
    for name in folds[0].metrics:
        values = [value for fold in folds if (value := fold.metrics.get(name)) is not None]
        if len(values) < len(folds):
            text = f"{name} is left out, since a test fold holds one {kind} only"
            evaluator.log.note(Note("caveat", text))
        else:
            metrics |= {name: float(np.mean(values)), f"{name}_std": float(np.std(values))}
    return {
        **bound,
        **summarise_selection(evaluator, outcomes),
        **summarise_training(outcomes, evaluator.log),
        "metric": evaluator.task.metric,
        "metrics": metrics,
        "targets": _by_target(evaluator, outcomes),
        "fits_at_iteration_limit": evaluator.found.fits_at_limit,
        "folds": folds,
    }


def _by_target(evaluator: Evaluator, outcomes: list[Outcome]) -> dict[str, Any] | None:
    """Each target's metrics, over the folds that define them."""
    task, found = evaluator.task, {}
    for number, target in enumerate(task.targets or ()):
        folds = []
        for outcome in outcomes:
            known, targets = task.known(evaluator.targets[outcome.fold.test], number)
            scores = task.scores_for(outcome.scores, number)[known]
            folds += [task.single.measure(targets, scores)] if known.any() else []
        table = pd.DataFrame(folds, dtype=float).dropna(axis=1, how="all")
        if table.get(task.metric, pd.Series()).count() < len(outcomes):
            text = f"some test folds have too few labels of {target}, and their means leave it out"
            evaluator.log.note(Note("caveat", text))
        found[target] = table.mean().to_dict() | table.std(ddof=0).add_suffix("_std").to_dict()
    return found or None


def _bound(evaluator: Evaluator, outcomes: list[Outcome]) -> dict[str, Any]:
    """For the family that most folds chose. All choices are made, so it may see every label.

    It is timed apart, since no prediction needs it and it must not count against the kernel.
    """
    task, targets, log = evaluator.task, evaluator.targets, evaluator.log
    bound, start = None, log.now()
    if task.outputs <= 2 and not task.targets:
        family = mode(outcome.choice.family for outcome in outcomes)
        labels = targets if task.classes is None else 2.0 * targets - 1
        bound = evaluator.learner.bound(family, labels, log)
    if bound is None:
        return {"bound": None}
    return {"bound": dict(vars(bound)), "bound_seconds": round(log.now() - start, 4)}


def _fold(evaluator: Evaluator, outcome: Outcome) -> FoldResult:
    task, targets = evaluator.task, evaluator.targets[outcome.fold.test]
    task.score(targets, outcome.scores)  # a fold may lack any metric but the one to report
    measured, training = task.measure(targets, outcome.scores), outcome.training
    return FoldResult(
        choice=evaluator.settings(outcome.choice.candidate, outcome),
        metrics={name: _known(x) for name, x in measured.items()},
        train_size=len(outcome.fold.train),
        test=outcome.fold.test.tolist(),
        labels=task.labels(targets),
        predictions=task.predictions(outcome.scores),
        scores=outcome.scores.tolist() if task.metric in RANKING_METRICS else None,
        curves={name: list(map(_known, curve)) for name, curve in outcome.curves.items()},
        converged=training.converged if training else None,
        steps=training.steps if training else None,
    )


def _known(value: Any) -> float | None:
    """JSON has no NaN."""
    return None if np.isnan(value) else float(value)
