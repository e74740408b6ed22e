"""Compile every Triton program that the back end launches, with no GPU, and print its needs.

This is a script because a process that runs the interpreter cannot also compile.
Launches are intercepted, so each is compiled with the arguments that it really gets.
"""

import json
import sys

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import mangle_type

from gntk_bench import Architecture, gntk
from gntk_bench.kernels.backends import select_backend, triton_backend, triton_kernels
from tests.samples import random_graphs

#: The most shared memory that one program may have, on a T4, an RTX 30 and an H100.
SHARED_MEMORY = {75: 64 * 1024, 86: 99 * 1024, 90: 227 * 1024}


class Compiler:
    def __init__(self, program, capability):
        self.program, self.capability, self.done = program, capability, set()

    def __getitem__(self, grid):
        return self.compile

    def compile(self, *args, num_warps, **constants):
        signature = dict(zip(self.program.arg_names, map(mangle_type, args), strict=False))
        key = (*signature.values(), *constants.items())
        if key not in self.done:
            self.done.add(key)
            signature |= dict.fromkeys(constants, "constexpr")
            source = triton.compiler.ASTSource(self.program, signature, constants)
            target = GPUTarget("cuda", self.capability, 32)
            binary = triton.compile(source, target, {"num_warps": num_warps})
            assert "tf32" not in binary.asm["ptx"]
            found = {"program": self.program.__name__, "dtype": key[2], **constants}
            found |= {"capability": self.capability, "limit": SHARED_MEMORY[self.capability]}
            found["shared"] = binary.metadata.shared
            print(json.dumps(found), flush=True)


def compile_for(capability):
    triton_backend.on_chip = Compiler(triton_kernels.on_chip, capability)
    triton_backend.streamed = Compiler(triton_kernels.streamed, capability)
    triton_backend.shared_memory = lambda device: SHARED_MEMORY[capability]
    for dtype, extra in (("float64", 0.0), ("float32", 0.5)):
        on_chip = select_backend("triton", dtype=dtype).on_chip_capacities
        # The programs are slow to compile, and on older cards only the largest is in doubt.
        for sizes in ((30, 60) if capability == 90 else on_chip[-1:], (70,)):
            graphs = random_graphs(0, sizes, continuous=True)
            arch = Architecture(bias_std=extra, negative_slope=extra)
            gntk(graphs, arch=arch, backend="triton", dtype=dtype)


if __name__ == "__main__":
    triton_backend.TritonBackend.__post_init__ = lambda self: None
    torch.Tensor.new_empty = torch.Tensor.new_zeros  # nothing runs, and the driver refuses NaN
    for capability in map(int, sys.argv[1:]) if sys.argv[1:] else SHARED_MEMORY:
        compile_for(capability)
