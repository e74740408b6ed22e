"""Compile every Triton program that the back end launches, with no GPU, and print its size.

This is a script because a process that runs the interpreter cannot also compile.
Launches are intercepted, so each is compiled with the arguments that it really gets.
"""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import mangle_type

from gntk_bench import Architecture, gntk
from gntk_bench.kernels.backends import triton_backend
from tests.samples import random_graphs


class Compiler:
    def __init__(self, program):
        self.program, self.done = program, set()

    def __getitem__(self, grid):
        return self.compile

    def compile(self, *args, num_warps, **constants):
        signature = dict(zip(self.program.arg_names, map(mangle_type, args), strict=False))
        key = (*signature.values(), *constants.items())
        if key not in self.done:
            self.done.add(key)
            signature |= dict.fromkeys(constants, "constexpr")
            source = triton.compiler.ASTSource(self.program, signature, constants)
            binary = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": num_warps})
            assert "tf32" not in binary.asm["ptx"]
            print(self.program.__name__, key[2], constants, len(binary.asm["cubin"]), flush=True)


if __name__ == "__main__":
    triton_backend.on_chip = Compiler(triton_backend.on_chip)
    triton_backend.streamed = Compiler(triton_backend.streamed)
    triton_backend.TritonBackend.__post_init__ = lambda self: None
    torch.Tensor.new_empty = torch.Tensor.new_zeros  # nothing runs, and the driver refuses NaN
    for dtype, bias in (("float64", 0.0), ("float32", 0.5)):
        for sizes in ((30, 60), (70,)):
            graphs = random_graphs(0, sizes, continuous=True)
            gntk(graphs, arch=Architecture(bias_std=bias), backend="triton", dtype=dtype)
