"""What a result says of its networks' training."""

from typing import Any

from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.records import Outcome
from gntk_bench.notes import OPTION, Note


def summarise_training(outcomes: list[Outcome], log: RunLog) -> dict[str, Any]:
    """A result's `converged`, `steps` and `budget_key`; none if some fold has no network."""
    trainings = [outcome.training for outcome in outcomes if outcome.training]
    if len(trainings) < len(outcomes):
        return {}
    steps = max(training.steps for training in trainings)
    if diverged := sum(training.diverged for training in trainings):
        text = f"the network diverged in {diverged} of {len(trainings)} folds: lower {OPTION}"
        log.note(Note("caveat", text, "recipe.learning_rate"))
    improving = [t for t in trainings if not (t.converged or t.diverged)]
    if improving:
        text = (
            f"the network had not converged in {len(improving)} of {len(trainings)} folds when its "
            f"budget ended, so its score may be too low: raise {OPTION}"
        )
        log.note(Note("caveat", text, improving[0].budget))
    return {
        "converged": not (improving or diverged),
        "steps": steps,
        "budget_key": improving[0].budget if improving else None,
    }
