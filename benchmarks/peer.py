"""The GNTK with JK in neural-tangents. `cpu.py` runs this in an environment of its own."""

import os
import sys
import time

if hasattr(os, "sched_setaffinity"):  # XLA has no reliable switch for one thread
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import numpy as np
from neural_tangents import stax

jax.config.update("jax_enable_x64", True)


def main(path: str) -> None:
    given = dict(np.load(path))
    blocks, layers = given["shape"].tolist()
    # Its inputs are divided by the width, and its pattern maps from source to target.
    x, pattern = given["x"] * np.sqrt(given["x"].shape[2]), given["p"].transpose(0, 2, 1)
    aggregate = stax.Aggregate(aggregate_axis=1)[2]
    layer = stax.serial(stax.Dense(1, W_std=1.0), stax.ABRelu(0, np.sqrt(2)))[2]
    readout = stax.serial(stax.GlobalSumPool(), stax.Dense(1, W_std=1.0))[2]

    @jax.jit
    def gram(x: jax.Array, pattern: jax.Array) -> jax.Array:
        kernel = stax.Identity()[2](x, x, None, diagonal_spatial=False)
        kernel = kernel.replace(ntk=0 * kernel.nngp)
        total = readout(kernel).ntk
        for _ in range(blocks):
            kernel = aggregate(kernel, pattern=(pattern, pattern))
            for _ in range(layers):
                kernel = layer(kernel)
            total += readout(kernel).ntk
        return total

    gram(x, pattern).block_until_ready()
    start = time.perf_counter()
    values = gram(x, pattern).block_until_ready()
    np.savez(path, seconds=time.perf_counter() - start, gram=values)


if __name__ == "__main__":
    main(sys.argv[1])
