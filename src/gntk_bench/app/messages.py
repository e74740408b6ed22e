"""Errors that the user can mend, as one line each."""

import errno
import re

from hydra.errors import CompactHydraException, HydraException, MissingConfigException
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from gntk_bench.errors import InputError


def explain(error: BaseException) -> str | None:
    """None for an error that is a bug, which deserves its traceback."""
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        return f"there is no {group}={name}: choose from {', '.join(error.options)}"
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} is required: add {error.full_key}=..."
    cause = (error.__cause__ or error.__context__) if isinstance(error, HydraException) else error
    if isinstance(cause, OmegaConfBaseException) and cause.full_key:
        where = re.match(r"In '[^']+'", str(error))
        reason = str(cause).splitlines()[0]
        if re.match(r"Key .* not in ", reason):
            keys = cause.parent_node
            reason = "no such key" + (f": choose from {', '.join(map(str, keys))}" if keys else "")
        return f"{where[0] + ', ' if where else ''}{cause.full_key}: {reason}"
    if isinstance(error, CompactHydraException):
        return " ".join(str(error).split("Config search path")[0].split())
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk is full: make room, and run the same command again ({error})"
    if type(error).__module__.startswith(("submitit.", "joblib.externals.loky.")):
        return f"the launcher failed: {' '.join(str(error).split())[:600]}"
    if isinstance(error, InputError | OmegaConfBaseException | YAMLError):
        return " ".join(str(error).split())
    return None
