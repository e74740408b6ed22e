"""The model that a job saves: refitted on all the graphs, and calibrated on held-out ones."""

import numpy as np

from gntk_bench.evaluation.evaluator import Evaluator
from gntk_bench.evaluation.protocols import Protocol
from gntk_bench.evaluation.records import Outcome
from gntk_bench.graphs import GraphSet
from gntk_bench.saved.calibration import Deviations, Probabilities
from gntk_bench.saved.membership import Membership
from gntk_bench.saved.model import Model
from gntk_bench.saved.prediction import SavedModel


def final_model(
    protocol: Protocol, evaluator: Evaluator, outcomes: list[Outcome], graphs: GraphSet
) -> SavedModel:
    fitted, choice, held_out = protocol.refit(evaluator, outcomes)
    model, task = fitted.export(), evaluator.task
    # Only a value's interval needs more of a held-out fit than its scores.
    others = [p.fitted.export() if p.fitted and task.classes is None else None for p in held_out]

    def calibrate(number: int) -> Probabilities | Deviations | None:
        if not held_out:
            return None
        tested = np.concatenate([part.graphs for part in held_out])
        known, targets = task.known(evaluator.targets[tested], number)
        scores = task.scores_for(np.concatenate([part.scores for part in held_out]), number)[known]
        if not known.any():
            return None
        if task.classes is not None:
            return Probabilities.fit(model.for_target(number).evidence(scores), targets)
        spreads = [
            _spreads(other and other.for_target(number), graphs[part.graphs])
            for part, other in zip(held_out, others, strict=True)
        ]
        return Deviations.fit(scores[:, 0] - targets, np.concatenate(spreads)[known])

    calibrations = tuple(map(calibrate, range(task.heads)))
    return SavedModel(
        model, task, graphs.origin.options, choice, calibrations, Membership.of(graphs)
    )


def _spreads(model: Model | None, graphs: GraphSet) -> np.ndarray:
    spreads = model.spread_of(graphs) if model else None
    return np.ones(len(graphs)) if spreads is None else spreads
