"""The GNTK as scikit-learn estimators.

`X` is anything that `gntk` takes, or molecules: a data frame, or a list of SMILES or of RDKit's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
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
from gntk_bench.errors import require_choice, require_number
from gntk_bench.evaluation.tasks import Task
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.methods.classifiers import Ridge, Samples
from gntk_bench.propagation import Rule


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
    pool: str = Architecture.pool
    jumping_knowledge: bool = Architecture.jumping_knowledge
    scaling: str | None = "mean_diagonal"
    backend: str = "auto"
    device: str = "cpu"

    def _fit_kernel(self, X: Graphs) -> np.ndarray:
        require_choice("scaling", self.scaling, ("mean_diagonal", "cosine", None))
        self.arch_ = Architecture(**{f.name: getattr(self, f.name) for f in fields(Architecture)})
        graphs = without_reading_labels(X).without_labels()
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
        return self._cross_kernel(X)


@dataclass(kw_only=True, eq=False, repr=False)
class GNTKClassifier(ClassifierMixin, _GNTKEstimator):
    """An `SVC` on the GNTK.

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
        self.classes_ = self.svc_.fit(self._fit_kernel(X), y, sample_weight).classes_
        return self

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
        gram, targets = self._fit_kernel(X), column_or_1d(check_array(y, ensure_2d=False))
        weights = np.ones(len(gram)) if sample_weight is None else np.asarray(sample_weight)
        check_consistent_length(gram, targets, weights)
        samples = Samples(gram, np.arange(len(gram)), targets, weights)
        (self.machine_,) = Ridge().path(samples, Task(None, "rmse"), [self.alpha])
        return self

    def predict(self, X: Graphs) -> np.ndarray:
        cross = self._cross_kernel(X)
        return self.machine_.scores(cross, outputs=1)[:, 0]
