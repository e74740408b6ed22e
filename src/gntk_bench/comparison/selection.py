"""What a result says of its selection."""

from collections import Counter
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from gntk_bench.evaluation.evaluator import Evaluator
from gntk_bench.evaluation.race import count_dropped, shortlist
from gntk_bench.evaluation.records import Outcome
from gntk_bench.notes import Note

_LEAST_WHOLE_NUMBER = 1  # nothing lies below one block, or a dropout of zero


def summarise_selection(evaluator: Evaluator, outcomes: list[Outcome]) -> dict[str, Any]:
    """A result's `candidates`, `families` and `dropped`. Choices at an edge are noted."""
    selection, learner = evaluator.found.selection, evaluator.learner
    edges = Counter(note for outcome in outcomes for note in _edges(evaluator, outcome))
    for note, count in edges.items():
        where = f"in {count} of {len(outcomes)} folds, " if len(outcomes) > 1 else ""
        evaluator.log.note(replace(note, text=f"{where}the chosen {note.text}"))

    scores = [None if np.isnan(value) else float(value) for value in selection.values]
    families = [family | {"score": x} for family, x in zip(learner.families, scores, strict=False)]
    found = {"candidates": selection.candidates, "families": families}
    if not selection.screenings:
        return found
    kept = Counter(k for fold in zip(*selection.screenings, strict=True) for k in shortlist(fold))
    for number, family in enumerate(families):
        family |= {"folds": kept[number]} if kept[number] else {"dropped": True}
    return found | {"dropped": count_dropped(selection.screenings)}


def _edges(evaluator: Evaluator, outcome: Outcome) -> list[Note]:
    """Two values are both at an edge, so a field needs three."""
    learner, candidate = evaluator.learner, outcome.choice.candidate
    notes = learner.edges(candidate)
    for field, value in learner.families[candidate.family].items():
        if not isinstance(value, Real) or isinstance(value, bool):
            continue
        tried = sorted({family[field] for family in learner.families})
        is_floor = value == 0 or (isinstance(value, int) and value == _LEAST_WHOLE_NUMBER)
        if len(tried) > 2 and (value == tried[-1] or (value == tried[0] and not is_floor)):
            end = "largest" if value == tried[-1] else "smallest"
            notes.append(Note("caveat", f"{field}={value:g} is the {end} tried: search beyond it"))
    return notes
