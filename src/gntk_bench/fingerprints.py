"""Naming things by their content."""

import hashlib
import inspect
import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet


def source_of(code: Any) -> str:
    """The file that defines a user's function or class, which they may edit between runs."""
    try:
        return Path(inspect.getfile(inspect.unwrap(code))).read_bytes().hex()
    except (TypeError, OSError):  # built in, or typed at a prompt
        return ""


def fingerprint(*parts: object) -> str:
    """A hash of graphs (without labels), arrays, sparse matrices and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Examples):
            part = fingerprint(part.whole, part.nodes, part.directed)
        elif isinstance(part, GraphSet):
            masks = (part.edge_types or {}).values()
            part = fingerprint(part.offsets, part.features, part.adjacency, *masks)
        elif isinstance(part, csr_array):
            pointers, columns = (
                a.astype(np.int32, copy=False) for a in (part.indptr, part.indices)
            )
            part = fingerprint(pointers, columns, part.data)
        elif isinstance(part, np.ndarray):
            content = hashlib.sha256(np.ascontiguousarray(part).view(np.uint8).data).hexdigest()
            part = part.dtype.str, part.shape, content
        digest.update(json.dumps([part], sort_keys=True).encode())
    return digest.hexdigest()[:32]
