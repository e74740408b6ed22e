"""The GNTK as scikit-learn estimators.

`X` is anything that `gntk` takes, or molecules: a data frame, or a list of SMILES or of RDKit's.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.svm import SVC
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from gntk_bench.architecture import Architecture
from gntk_bench.conversion.sets import Graphs, align
from gntk_bench.data.load import without_reading_labels
from gntk_bench.errors import InputError, require_choice, require_number
from gntk_bench.evaluation.tasks import Task
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.solution import Solution, margins_of
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.methods.classifiers import Ridge, Samples
from gntk_bench.propagation import Rule
from gntk_bench.saved.calibration import Deviations, Probabilities
from gntk_bench.saved.spread import Spread, anchors_among, relative_std

_FOLDS = 5  # that give held-out predictions to calibrate on


@dataclass(kw_only=True, eq=False, repr=False)
class _GNTKEstimator(BaseEstimator):
    """`Architecture`'s fields, each a parameter of its own so that a grid search can vary it.

    `scaling` is `cosine`, `mean_diagonal` (of the training graphs), or None for the raw kernel.
    """

    blocks: int = Architecture.blocks
    mlp_layers: int = Architecture.mlp_layers
    aggregate: str | Rule | Sequence[str | Rule] = "sum"
    self_weight: float = Architecture.self_weight
    bias_std: float = Architecture.bias_std
    negative_slope: float = Architecture.negative_slope
    pool: str = Architecture.pool
    jumping_knowledge: bool = Architecture.jumping_knowledge
    scaling: str | None = "mean_diagonal"
    backend: str = "auto"
    device: str = "cpu"

    def _fit_weighted(self, X: Graphs, y: Any, sample_weight: Any) -> tuple[np.ndarray, ...]:
        """The matrix, targets and weights, without the graphs whose weight is zero."""
        graphs, targets = without_reading_labels(X), column_or_1d(y, warn=True)
        weights = np.ones(len(targets))
        if sample_weight is not None:
            weights = column_or_1d(sample_weight, dtype=np.float64)
        check_consistent_length(graphs.sizes, targets, weights)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InputError("sample_weight must be finite, never negative, and not all zero")
        kept = np.flatnonzero(weights)
        return self._fit_kernel(graphs[kept]), targets[kept], weights[kept]

    def _fit_kernel(self, X: Graphs) -> np.ndarray:
        require_choice("scaling", self.scaling, ("mean_diagonal", "cosine", None))
        self.arch_ = Architecture(**{f.name: getattr(self, f.name) for f in fields(Architecture)})
        graphs = without_reading_labels(X).without_labels()
        self.lone_label_ = graphs.origin.lone_label
        # The features are now fixed: no later graph may change how these are encoded.
        self.graphs_ = replace(graphs, origin=replace(graphs.origin, lone_label=None))
        kernel = self._kernel(scale=None)
        gram = kernel.kernel.gram(self.graphs_)
        self.scales_ = kernel.fit_scale(gram).scales(gram.values.diagonal())[gram.positions]
        return gram.full() * self.scales_[:, None] * self.scales_

    def _cross_kernel(self, X: Graphs) -> np.ndarray:
        check_is_fitted(self)
        sides = align(without_reading_labels(X, like=self.graphs_), self.graphs_)
        return self._kernel(self.scales_[0]).scaled_rows(*sides) * self.scales_

    def _kernel(self, scale: float | None) -> Scaled:
        """Built when needed, so that a pickled estimator holds no device."""
        backend = select_backend(self.backend, self.device)
        return Scaled(GNTK(self.arch_, backend=backend), self.scaling, scale)


class GNTKTransformer(TransformerMixin, _GNTKEstimator):
    """Maps graphs to their kernel with the training graphs, for `kernel="precomputed"`.

    Example:
        >>> from gntk_bench import GNTKTransformer
        >>> transformer = GNTKTransformer(scaling="cosine").fit(["CCO", "CC=O", "CCN"])
        >>> transformer.transform(["OCC"]).argmax().item()
        0
    """

    def fit(self, X: Graphs, y: Any = None) -> Self:
        self._fit_kernel(X)
        return self

    def fit_transform(self, X: Graphs, y: Any = None) -> np.ndarray:
        return self._fit_kernel(X)

    def transform(self, X: Graphs) -> np.ndarray:
        check_is_fitted(self)
        if not (lone_label := getattr(self, "lone_label_", None)):
            return self._cross_kernel(X)
        fitted = replace(self.graphs_, origin=replace(self.graphs_.origin, lone_label=lone_label))
        graphs, fitted = align(without_reading_labels(X, like=fitted), fitted)
        if fitted.origin.lone_label:
            return self._cross_kernel(graphs)
        warnings.warn(
            "the fitted nodes all had one label, so fit_transform's matrix is without labels, and "
            "this one is with them; to have both alike, load_graphs with features='labels'",
            stacklevel=2,
        )
        return clone(self).fit(fitted)._cross_kernel(graphs)


@dataclass(kw_only=True, eq=False, repr=False)
class GNTKClassifier(ClassifierMixin, _GNTKEstimator):
    """An `SVC` on the GNTK. Its probabilities are calibrated on held-out training graphs.

    Example:
        >>> from gntk_bench import GNTKClassifier
        >>> smiles, kinds = ["CO", "CCO", "CN", "CCN"], ["ol", "ol", "amine", "amine"]
        >>> GNTKClassifier(C=100).fit(smiles, kinds).predict(["CCCN"]).tolist()
        ['amine']
    """

    C: float = 1.0
    class_weight: str | dict[Any, float] | None = None

    def fit(self, X: Graphs, y: Any, sample_weight: Any = None) -> Self:
        self.svc_ = SVC(kernel="precomputed", C=self.C, class_weight=self.class_weight)
        gram, labels, weights = self._fit_weighted(X, y, sample_weight)
        self.classes_ = self.svc_.fit(gram, labels, weights).classes_
        self.probabilities_ = self._calibrate(gram, labels, weights)
        return self

    def _calibrate(
        self, gram: np.ndarray, labels: np.ndarray, weights: np.ndarray
    ) -> Probabilities | None:
        targets = np.searchsorted(self.classes_, labels)
        count = min(_FOLDS, np.bincount(targets).min())
        if count < 2:
            return None
        held_out = cross_val_predict(
            self.svc_,
            gram,
            labels,
            cv=StratifiedKFold(count, shuffle=True, random_state=0),
            method="decision_function",
            params={"sample_weight": weights},
        )
        return Probabilities.fit(_by_class(held_out), targets)

    def predict_proba(self, X: Graphs) -> np.ndarray:
        """`[graphs, classes]`. Near the boundary, the likeliest class may not be `predict`'s."""
        check_is_fitted(self, "probabilities_")
        if self.probabilities_ is None:
            raise InputError("probabilities need two training graphs of each class")
        return self.probabilities_.of(_by_class(self.decision_function(X)))

    def decision_function(self, X: Graphs) -> np.ndarray:
        cross = self._cross_kernel(X)
        return self.svc_.decision_function(cross)

    def predict(self, X: Graphs) -> np.ndarray:
        cross = self._cross_kernel(X)
        return self.svc_.predict(cross)


@dataclass(kw_only=True, eq=False, repr=False)
class GNTKRegressor(RegressorMixin, _GNTKEstimator):
    """Kernel ridge on the GNTK, with a free intercept.

    Example:
        >>> from gntk_bench import GNTKRegressor
        >>> regressor = GNTKRegressor().fit(["CC", "CCC", "CCCC", "CCCCCC"], [2, 3, 4, 6])
        >>> regressor.predict(["CCCCC"]).round().tolist()
        [5.0]
    """

    alpha: float = 1e-3

    def fit(self, X: Graphs, y: Any, sample_weight: Any = None) -> Self:
        require_number("alpha", self.alpha, above=0)
        gram, targets, weights = self._fit_weighted(
            X, check_array(y, ensure_2d=False), sample_weight
        )
        samples = Samples(gram, np.arange(len(gram)), targets, weights)
        self.machine_, self.deviations_ = self._solve(samples), self._calibrate(samples)
        return self

    def _solve(self, samples: Samples) -> Solution:
        return Ridge().path(samples, Task(None, "rmse"), [self.alpha])[0]

    def _calibrate(self, samples: Samples) -> Deviations | None:
        gram, targets, errors, spreads = samples.gram, samples.targets, [], []
        if len(gram) < 2:
            return None
        folds = KFold(min(_FOLDS, len(gram)), shuffle=True, random_state=0)
        for train, test in folds.split(gram):
            own = Samples(gram[np.ix_(train, train)], train, targets[train], samples.weights[train])
            found = self._solve(own).scores(gram[np.ix_(test, train)], outputs=1)
            errors.append(found[:, 0] - targets[test])
            anchors = train[anchors_among(len(train))]
            blocks = gram[np.ix_(anchors, anchors)], gram[np.ix_(test, anchors)]
            spreads.append(relative_std(*blocks, gram.diagonal()[test], self.alpha))
        return Deviations.fit(np.concatenate(errors), np.concatenate(spreads))

    def predict(
        self, X: Graphs, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """With `return_std`, also deviations: 1.645 of them cover 90% of held-out errors."""
        cross = self._cross_kernel(X)
        values = self.machine_.scores(cross, outputs=1)[:, 0]
        if not return_std:
            return values
        check_is_fitted(self, "deviations_")
        if self.deviations_ is None:
            raise InputError("deviations need two training graphs")
        graphs, kernel = without_reading_labels(X, like=self.graphs_), self._kernel(self.scales_[0])
        return values, self.deviations_.of(Spread.of(self.graphs_, self.alpha).at(kernel, graphs))


def _by_class(decisions: np.ndarray) -> np.ndarray:
    """An `SVC`'s margins. For two classes it gives one, and for more it adds votes to them."""
    if decisions.ndim == 1:
        return np.column_stack([-decisions, decisions])
    return margins_of(decisions)
