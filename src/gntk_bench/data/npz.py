"""NumPy's zip of arrays."""

import io

import numpy as np

from gntk_bench.data.files import File, require_bounded_zip
from gntk_bench.errors import InputError


def read_npz(file: File) -> dict[str, np.ndarray]:
    content = file.content()
    require_bounded_zip(content, file.source)
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except (ValueError, OSError, EOFError, MemoryError) as error:
        raise InputError(f"{file.source} must hold plain arrays, never pickles: {error}") from None
