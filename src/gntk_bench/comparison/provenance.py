"""What a job ran on."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch

from gntk_bench.devices import device_name, hardware
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method

_PACKAGES = "gntk-bench torch pytorch-lightning numba triton scikit-learn numpy scipy"


def provenance(method: Method, log: RunLog) -> dict[str, Any]:
    distinct = [hardware(method.device)]
    for other in log.elsewhere:
        if other not in distinct:
            distinct.append(other)
    return {
        "device": method.device.type,
        **distinct[0],
        "cpu": device_name(torch.device("cpu")),
        "other_machines": distinct[1:],
        "backend": method.backend,
        "platform": platform.platform(),
        "versions": dict(_versions()),
    }


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
