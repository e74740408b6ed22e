"""Choosing a device, and asking what it has."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import psutil
import torch

from gntk_bench.errors import InputError

# By what /proc/self/cgroup names, under cgroups 2 and 1: the limit's file, and the key of its use.
_MEMORY_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def resolve_device(name: str | torch.device) -> torch.device:
    """`auto` is a CUDA GPU where there is one. Lightning's `gpu` means `cuda`."""
    text = str(name).replace("gpu", "cuda")
    if text == "auto":
        text = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = text.partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise InputError(f"the device must be auto, cpu, gpu, cuda or cuda:N; got {str(name)!r}")
    if kind == "cpu":
        return torch.device("cpu")
    if int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"the device {name} was asked for, but torch finds {torch.cuda.device_count()} GPUs: "
            "ask for cpu or auto, or install a CUDA build of torch on a machine with a GPU"
        )
    return torch.device("cuda", int(number) if number else torch.cuda.current_device())


def synchronise(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def free_memory(device: torch.device) -> int:
    """The bytes that this process could still allocate there."""
    if device.type == "cuda":
        pooled = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + pooled
    return min([psutil.virtual_memory().available, *cgroup_room()])


def cgroup_room(root: Path = Path("/")) -> Iterator[int]:
    """The bytes left under each limit on this process: a container's, or a Slurm job's.

    A limit may be on any ancestor of the process's own group, and counts its other processes too.
    """
    with suppress(OSError):  # only Linux has them
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers in _MEMORY_FILES:
                group = PurePosixPath(path.lstrip("/"))
                for level in (group, *group.parents):
                    folder = root / "sys/fs/cgroup" / controllers / level
                    yield from _room(folder, *_MEMORY_FILES[controllers])


def _room(group: Path, limit_file: str, in_use: str) -> Iterator[int]:
    """Cached files count towards a limit too, but make way."""
    with suppress(OSError, ValueError):  # no limit, which reads as "max"
        limit, used = int((group / limit_file).read_text()), psutil.Process().memory_info().rss
        with suppress(OSError, KeyError):
            lines = (group / "memory.stat").read_text().splitlines()
            used = int(dict(map(str.split, lines))[in_use])
        yield max(limit - used, 0)


def hardware(device: torch.device) -> dict[str, Any]:
    """What a time was measured on."""
    return {"hardware": device_name(device), "threads": torch.get_num_threads()}


@cache  # every checkpoint asks
def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    with suppress(OSError):
        if name := cpu_name(Path("/proc/cpuinfo").read_text()):
            return name
    return platform.processor() or platform.machine()


def cpu_name(cpuinfo: str) -> str | None:
    """A virtual machine may give CPUs of several generations one name, so this adds its numbers."""
    lines = (line.partition(":") for line in cpuinfo.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    if {"model name", "cpu family", "model"} <= fields.keys():
        return "{model name}, family {cpu family} model {model}".format_map(fields)
    return fields.get("model name")
