"""Morgan fingerprints (Rogers and Hahn 2010), as counts, and Tanimoto's kernel on them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.conversion.atoms import molecules_of
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.vectors import in_unary, inner_products
from gntk_bench.sparse import offsets_of


def morgan_counts(graphs: GraphSet, radius: int, bits: int) -> csr_array:
    """`[graphs, bits]`: how often each atom's surroundings, up to `radius` bonds away, occur."""
    molecules = molecules_of(graphs, "a Morgan fingerprint")
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator = GetMorganGenerator(radius=radius, fpSize=bits)
    found = [generator.GetCountFingerprint(m).GetNonzeroElements() for m in molecules]
    counts = np.array([count for one in found for count in one.values()], dtype=np.float64)
    columns = np.array([bit for one in found for bit in one])
    pointers = offsets_of(list(map(len, found)))
    return csr_array((counts, columns, pointers), shape=(len(graphs), bits))


@dataclass(frozen=True)
class Tanimoto(Kernel):
    """The sum of two fingerprints' smaller counts, over the sum of their larger ones."""

    radius: int = 2
    bits: int = 2048

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        counts = [morgan_counts(side, self.radius, self.bits) for side in (graphs, others)]
        unary = in_unary(sparse.vstack(counts, format="csr"))
        shared = (unary[: len(graphs)] @ unary[len(graphs) :].T).toarray()
        return shared / (counts[0].sum(axis=1)[:, None] + counts[1].sum(axis=1) - shared)

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return np.ones(len(graphs))

    def gram(self, graphs: GraphSet) -> Gram:
        shared = inner_products(in_unary(morgan_counts(graphs, self.radius, self.bits)))
        totals = shared.diagonal()
        return Gram(shared / (totals[:, None] + totals - shared), np.arange(len(graphs)))
