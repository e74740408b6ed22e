"""What every kernel must do. A new one gets a line in `KERNELS`."""

import pkgutil
from copy import deepcopy
from dataclasses import FrozenInstanceError, fields
from importlib import import_module
from inspect import isabstract

import numpy as np
import pytest

from gntk_bench import Architecture, kernels, load_graphs
from gntk_bench.conversion.sets import align
from gntk_bench.errors import InputError
from gntk_bench.kernels.awl import WalkFrequencies
from gntk_bench.kernels.bag_of_nodes import FeatureSum
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.landmarks import Landmarks
from gntk_bench.kernels.morgan import Tanimoto
from gntk_bench.kernels.own import FunctionKernel
from gntk_bench.kernels.retgk import MeanEmbedding
from gntk_bench.kernels.wl import OptimalAssignment, Subtree
from gntk_bench.kernels.wrappers import Radial, Scaled, Sum
from gntk_bench.readout import pool_graphs

OLD = ["CCO", "CC=O", "OCC", "CC(C)CO", "C1CCC1O", "CCCCCO", "O"]
NEW = ["N#CCCl", "CCO", "c1ccccc1O"]  # with atoms and bonds that the others lack
TANGENT = GNTK(Architecture(jumping_knowledge=True))


def size_product(graphs):
    return np.outer(graphs.sizes, graphs.sizes)


KERNELS = {
    "gntk": TANGENT,
    "nngp": GNTK(Architecture(aggregate="mean", pool="mean"), tangent=False),
    "wl": Subtree(2),
    "wl_oa": OptimalAssignment(2),
    "bag": FeatureSum(),
    "retgk": MeanEmbedding(4, 1000, 1, seed=0),
    "retgk, random features": MeanEmbedding(4, 0, 50, seed=0),
    "awl": WalkFrequencies(3, 4000, seed=0),
    "own": FunctionKernel(size_product),
    **{name: Scaled(TANGENT, name) for name in ("cosine", "mean_diagonal", "smallest_entry")},
    "laplacian": Radial(Scaled(TANGENT, "cosine")),
    "gaussian": Radial.gaussian(FeatureSum(), 2),
    "mmd": Radial(MeanEmbedding(4, 1000, 1, seed=0)),
    "gaussian of walks": Radial.gaussian(WalkFrequencies(3, 4000, seed=0), 4),
    "tanimoto": Tanimoto(),
    "landmark nodes": Landmarks(TANGENT, 3),
    "scaled landmarks": Scaled(Landmarks(TANGENT, 3), "cosine"),
    "landmark graphs": Landmarks(OptimalAssignment(2), 1),
    "sum": Sum((Scaled(TANGENT, "mean_diagonal"), Radial(Subtree(1))), (2.0, 0.5)),
}
OLD_SET, NEW_SET, BOTH = map(load_graphs, (OLD, NEW, OLD + NEW))


@pytest.fixture(params=KERNELS)
def name(request):
    return request.param


@pytest.fixture
def fitted(name):
    return KERNELS[name].fit(OLD_SET)


@pytest.fixture
def assert_close(name):
    """A sampled kernel has five standard errors of a frequency to spare."""
    is_sampled = name in ("awl", "gaussian of walks")
    tolerance = {"atol": 0.04} if is_sampled else {"rtol": 1e-6, "atol": 1e-7}
    return lambda found, expected: np.testing.assert_allclose(found, expected, **tolerance)


def test_every_kernel_is_held_to_this_contract():
    def descendants(kind):
        return {kind}.union(*map(descendants, kind.__subclasses__()))

    for module in pkgutil.iter_modules(kernels.__path__, "gntk_bench.kernels."):
        import_module(module.name)
    packaged = {k for k in descendants(Kernel) if k.__module__.startswith("gntk_bench.kernels.")}
    assert {k for k in packaged if not isabstract(k)} == set(map(type, KERNELS.values()))


def test_the_matrix_is_symmetric_and_positive_semi_definite(fitted):
    gram = fitted.gram(BOTH).full()
    np.testing.assert_allclose(gram, gram.T, rtol=1e-12)
    assert np.linalg.eigvalsh(gram)[0] > -1e-9 * gram.max()
    assert np.ptp(gram) > 0


def test_graphs_read_apart_give_a_slice_of_the_joint_matrix(name, assert_close):
    fitted = KERNELS[name].fit(BOTH[: len(OLD)])
    joint = fitted.gram(BOTH).full()
    assert_close(fitted.cross(NEW_SET, OLD_SET), joint[len(OLD) :, : len(OLD)])


def test_the_diagonal_and_the_distances_are_the_matrixs(fitted, assert_close):
    gram = fitted.gram(BOTH).full()
    assert_close(fitted.diagonal(BOTH), gram.diagonal())
    squared = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    assert_close(fitted.distances(BOTH, BOTH) ** 2 / gram.max(), squared / gram.max())


def test_a_row_does_not_depend_on_the_rows_beside_it(fitted):
    alone = np.vstack([fitted.cross(graph, OLD_SET) for graph in NEW_SET])
    np.testing.assert_allclose(fitted.cross(NEW_SET[::-1], OLD_SET)[::-1], alone, 1e-6, 1e-7)


def test_a_model_may_keep_only_some_columns_unless_the_kernel_says_otherwise(fitted):
    whole, some = (fitted.cross(NEW_SET, others) for others in (OLD_SET, OLD_SET[[4, 1]]))
    assert fitted.depends_on_the_set or np.allclose(some, whole[:, [4, 1]], 1e-6, 1e-7)


SUMS_OVER_NODES = ["gntk", "nngp", "wl", "wl_oa", "cosine", "mean_diagonal", "smallest_entry"]


def test_a_kernel_that_is_a_sum_over_nodes_gives_its_terms(name, fitted, assert_close):
    terms = fitted.by_node(*align(NEW_SET, OLD_SET))
    assert (terms is not None) == (name in [*SUMS_OVER_NODES, "landmark nodes", "scaled landmarks"])
    if terms is not None:
        assert_close(pool_graphs(NEW_SET) @ terms, fitted.cross(NEW_SET, OLD_SET))


@pytest.mark.parametrize("name", ["gntk", "nngp", "wl_oa", "tanimoto", "laplacian"])
def test_with_every_graph_a_landmark_the_exact_kernel_comes_back(name, assert_close):
    exact = KERNELS[name].fit(OLD_SET)
    every = Landmarks(KERNELS[name], len(OLD)).fit(OLD_SET)
    assert_close(every.gram(OLD_SET).full(), exact.gram(OLD_SET).full())
    assert_close(every.cross(NEW_SET, OLD_SET), exact.cross(NEW_SET, OLD_SET))


def test_tanimoto_is_rdkits():
    from rdkit import Chem, DataStructs
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator = GetMorganGenerator(radius=2, fpSize=2048)
    prints = [generator.GetCountFingerprint(Chem.MolFromSmiles(smiles)) for smiles in OLD + NEW]
    expected = [DataStructs.BulkTanimotoSimilarity(one, prints) for one in prints]
    np.testing.assert_allclose(Tanimoto().gram(BOTH).full(), expected, rtol=1e-12)


def test_fitting_gives_a_new_value_and_the_matrix_of_the_unfitted_one(name):
    kernel = KERNELS[name]
    before = deepcopy(kernel)
    fitted = kernel.fit(OLD_SET)
    assert kernel == before
    np.testing.assert_allclose(fitted.gram(OLD_SET).full(), kernel.gram(OLD_SET).full(), 1e-12)
    for field in fields(fitted):
        with pytest.raises(FrozenInstanceError):
            setattr(fitted, field.name, None)


@pytest.mark.parametrize("name", ["mean_diagonal", "laplacian", "retgk", "landmark nodes"])
def test_a_kernel_that_needs_fitting_refuses_to_guess(name):
    with pytest.raises(InputError, match="call its fit"):
        KERNELS[name].cross(NEW_SET, OLD_SET)


def test_each_wrapper_is_its_formula():
    raw = TANGENT.gram(OLD_SET).full()
    norms = np.sqrt(raw.diagonal())
    apart = np.sqrt((norms[:, None] ** 2 + norms**2 - 2 * raw).clip(min=0))
    distinct = [0, 1, 3, 4, 5, 6]  # OCC is CCO
    median = np.median(apart[np.ix_(distinct, distinct)][~np.eye(6, dtype=bool)])
    expected = {
        Scaled(TANGENT, "cosine"): raw / np.outer(norms, norms),
        Scaled(TANGENT, "mean_diagonal"): raw / raw.diagonal().mean(),
        Scaled(TANGENT, "smallest_entry"): raw / raw.min(),
        Radial(TANGENT, width=2): np.exp(-apart / median / 2),
        Radial.gaussian(TANGENT, 2): np.exp(-((apart / median / 2) ** 2) / 2),
        Sum((TANGENT, KERNELS["own"]), (2, 3)): 2 * raw + 3 * size_product(OLD_SET),
    }
    for kernel, values in expected.items():
        np.testing.assert_allclose(kernel.gram(OLD_SET).full(), values, rtol=1e-6)


def test_a_users_function_that_looks_at_the_whole_set_cannot_predict():
    kernel = FunctionKernel(lambda graphs: size_product(graphs) / graphs.sizes.mean())
    with pytest.raises(InputError, match="once new graphs join them"):
        kernel.cross(NEW_SET, OLD_SET)
