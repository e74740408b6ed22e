"""Numba's options for the kernel's loops."""

from collections.abc import Callable

import numba

# No loop allocates, so reference counting, which threads would contend for, is left out.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

#: For functions that only compiled code calls. They are cached as part of their callers.
inline = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(function, nogil=True, **_OPTIONS)
