"""The model that a job saves: refitted on all the graphs, and calibrated on held-out ones."""

from dataclasses import replace

import numpy as np

from gntk_bench.evaluation.evaluator import Evaluator
from gntk_bench.evaluation.protocols import HeldOut, Protocol
from gntk_bench.evaluation.records import Outcome
from gntk_bench.graphs import GraphSet
from gntk_bench.saved.calibration import Deviations, Probabilities
from gntk_bench.saved.membership import Membership
from gntk_bench.saved.prediction import SavedModel


def final_model(
    protocol: Protocol, evaluator: Evaluator, outcomes: list[Outcome], graphs: GraphSet
) -> SavedModel:
    fitted, choice, held_out = protocol.refit(evaluator, outcomes)
    model, task = fitted.export(), evaluator.task
    saved = SavedModel(model, task, graphs.origin.options, choice, training=Membership.of(graphs))
    if not held_out:
        return saved
    scores = np.concatenate([part.scores for part in held_out])
    targets = np.concatenate([evaluator.targets[part.graphs] for part in held_out])
    if task.classes is not None:
        return replace(saved, probabilities=Probabilities.fit(model.evidence(scores), targets))
    spreads = np.concatenate([_spreads(part, graphs) for part in held_out])
    return replace(saved, deviations=Deviations.fit(scores[:, 0] - targets, spreads))


def _spreads(part: HeldOut, graphs: GraphSet) -> np.ndarray:
    spreads = part.fitted.export().spread_of(graphs[part.graphs]) if part.fitted else None
    return np.ones(len(part.graphs)) if spreads is None else spreads
