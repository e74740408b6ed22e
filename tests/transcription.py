"""Section 3.2 of Du et al., one loop for each sum, with the bias, slope, pooling and rules added.

It shares no code with the library.
"""

import math
from itertools import product

import numpy as np


def rule_matrix(graph, rule, self_weight):
    n = graph.num_nodes
    b = self_weight * np.eye(n)
    for source, target in graph.edge_index.T.tolist():
        if source != target:
            b[target, source] = 1
    degree = [sum(row) or 1 for row in b]
    entry = {
        "sum": lambda u, v: b[u, v],
        "mean": lambda u, v: b[u, v] / degree[u],
        "symmetric": lambda u, v: b[u, v] / math.sqrt(degree[u] * degree[v]),
        "self": lambda u, v: float(u == v),
        "laplacian": lambda u, v: (u == v) - b[u, v] / degree[u],
    }[getattr(rule, "__name__", rule)]
    return np.array([[entry(u, v) for v in range(n)] for u in range(n)])


def entries(matrix):
    return [(u, v, matrix.item(u, v)) for u, v in np.argwhere(matrix).tolist()]


def aggregate(state, g, h, arch):
    out, state = np.zeros_like(state).tolist(), state.tolist()  # lists are quicker to index
    for rule in arch.rules:
        p, q = rule_matrix(g, rule, arch.self_weight), rule_matrix(h, rule, arch.self_weight)
        for (u, v, left), (u2, v2, right) in product(entries(p), entries(q)):
            out[u][u2] += left * right * state[v][v2]
    return np.array(out)


def expectations(variance, covariance, other_variance, a):
    """Equations 1 and 2 for relu(x) - a relu(-x), from the four products of its two terms."""
    s = math.sqrt(max(variance, 0) * max(other_variance, 0))
    if s == 0:
        return 0.0, 0.0
    t = math.acos(max(-1.0, min(1.0, covariance / s)))
    (alike, alike_dot), (opposed, opposed_dot) = at_angle(t), at_angle(math.pi - t)
    cross = 2 * a / (1 + a**2)
    return s * (alike - cross * opposed), alike_dot + cross * opposed_dot


def at_angle(t):
    return (math.sin(t) + (math.pi - t) * math.cos(t)) / math.pi, 1 - t / math.pi


def node_kernel(g, h, arch, tangent=True):
    pairs = [(g, g), (g, h), (h, h)]
    sigmas = [(a.x @ b.x.T).numpy() for a, b in pairs]
    theta, slope = sigmas[1].copy(), arch.negative_slope
    readouts = [theta.copy()]
    for _ in range(arch.blocks):
        sigmas = [aggregate(s, a, b, arch) for s, (a, b) in zip(sigmas, pairs, strict=True)]
        theta = aggregate(theta, g, h, arch)
        for _ in range(arch.mlp_layers):
            sigmas, theta = [s + arch.bias_std**2 for s in sigmas], theta + arch.bias_std**2
            left, right = sigmas[0].diagonal().copy(), sigmas[2].diagonal().copy()
            for which, (rows, cols) in enumerate([(left, left), (left, right), (right, right)]):
                sigma = sigmas[which]
                for u, u2 in np.ndindex(sigma.shape):
                    sigma[u, u2], dot = expectations(rows[u], sigma[u, u2], cols[u2], slope)
                    if which == 1:
                        theta[u, u2] = theta[u, u2] * dot + sigma[u, u2]
        readouts.append((theta if tangent else sigmas[1]).copy())
    return sum(readouts) if arch.jumping_knowledge else readouts[-1]


def kernel_value(g, h, arch, tangent):
    value = node_kernel(g, h, arch, tangent).sum()
    return value / (g.num_nodes * h.num_nodes) if arch.pool == "mean" else value


def transcribed_gram(rows, cols, arch, tangent=True):
    return np.array([[kernel_value(g, h, arch, tangent) for h in cols] for g in rows])
