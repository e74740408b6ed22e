"""`method=wl_oa`: the Weisfeiler-Lehman optimal assignment kernel (Kriege et al. 2016)."""

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.methods.baselines.wl import WLSubtree
from gntk_bench.sparse import offsets_of, ranges


class WLOptimalAssignment(WLSubtree):
    """The best matching of nodes scores the intersection of the two colour histograms."""

    def vectors(self, counts: csr_array) -> csr_array:
        """Written in unary, two counts have their minimum as their inner product."""
        starts = offsets_of(counts.max(axis=0).toarray().astype(np.int64))
        lengths = counts.data.astype(np.int64)
        columns, pointers = ranges(starts[counts.indices], lengths), offsets_of(lengths)
        arrays = np.ones(len(columns)), columns, pointers[counts.indptr]
        return csr_array(arrays, shape=(counts.shape[0], starts[-1]))
