"""The GPU programs of the triton back end. Each takes a program's place from its grid position.

Loops with bounds that are read from memory are `while` loops, which Triton's interpreter can run.
"""

import math

import triton
import triton.language as tl

from gntk_bench.kernels.engine.relu import angle_coefficients, rounding_gap

_ANGLE_64, _ANGLE_32 = (tl.constexpr(angle_coefficients(bits)[::-1]) for bits in (64, 32))
_TERMS_64, _TERMS_32 = (tl.constexpr(len(angle_coefficients(bits))) for bits in (64, 32))
_GAP_64, _GAP_32 = (tl.constexpr(rounding_gap(bits)) for bits in (64, 32))
_INVERSE_PI = tl.constexpr(1 / math.pi)


@triton.jit
def _horner(x: tl.tensor, COEFFICIENTS: tl.constexpr, TERMS: tl.constexpr) -> tl.tensor:
    value = tl.full(x.shape, COEFFICIENTS[0], x.dtype)
    for power in tl.static_range(1, TERMS):
        value = value * x + tl.full(x.shape, COEFFICIENTS[power], x.dtype)
    return value


@triton.jit
def _layers(
    sigma: tl.tensor,
    theta: tl.tensor,
    layers: int,
    row_terms: tl.tensor,
    col_terms: tl.tensor,
    row_stride: int,
    col_stride: int,
    BIASED: tl.constexpr,
    RELU_SHARE: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """A block's layers, as in `relu.relu_layer`. Terms are `[layers, (gain, bias), slots]`."""
    layer = 0
    while layer < layers:
        if BIASED:
            rows, cols = row_terms + 2 * layer * row_stride, col_terms + 2 * layer * col_stride
            gain = tl.load(rows)[:, None] * tl.load(cols)[None, :]
            bias = tl.load(rows + row_stride)[:, None] * tl.load(cols + col_stride)[None, :]
            sigma, theta = gain * sigma + bias, gain * theta + bias
        gap = 1 - tl.abs(sigma)
        if sigma.dtype == tl.float64:
            gap = tl.where(gap < _GAP_64, 0, gap)
            ratio = _horner(gap, _ANGLE_64, _TERMS_64)
        else:
            gap = tl.where(gap < _GAP_32, 0, gap)
            ratio = _horner(gap, _ANGLE_32, _TERMS_32)
        sine = tl.sqrt(gap * (2 - gap))
        slope = tl.where(sigma < 0, sine * ratio, 1 - sine * ratio)
        if RELU_SHARE != 1:  # a constant, since Triton would pass an argument as float32
            share = tl.full(gap.shape, RELU_SHARE, gap.dtype)
            sine, slope = share * sine, 1 - share * (1 - slope)
        # Back from the gap, so that rounding near 1 is dropped and not carried to the next layer.
        sigma = tl.where(sigma < 0, gap - 1, 1 - gap)
        sigma = sine * tl.full(gap.shape, _INVERSE_PI, gap.dtype) + sigma * slope
        theta = theta * slope + sigma
        layer += 1
    return sigma, theta


@triton.jit
def _sandwich(left: tl.tensor, middle: tl.tensor, right: tl.tensor) -> tl.tensor:
    """`left @ middle @ right`, at full precision: the default for float32 would be TF32."""
    half = tl.dot(left, middle, input_precision="ieee", out_dtype=middle.dtype)
    return tl.dot(half, right, input_precision="ieee", out_dtype=middle.dtype)


@triton.jit
def _matrix(start: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr, stride: int) -> tl.tensor:
    return tl.load(start + tl.arange(0, ROWS)[:, None] * stride + tl.arange(0, COLS)[None, :])


@triton.jit
def _transposed(start: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr, stride: int) -> tl.tensor:
    return tl.load(start + tl.arange(0, COLS)[:, None] + tl.arange(0, ROWS)[None, :] * stride)


@triton.jit(
    do_not_specialize=["blocks", "rules", "layers", "on_diagonal", "row_pieces", "col_pieces"]
)
def on_chip(
    row_inputs: tl.tensor,
    row_hops: tl.tensor,
    row_terms: tl.tensor,
    row_pooling: tl.tensor,
    row_first: tl.tensor,
    col_inputs: tl.tensor,
    col_hops: tl.tensor,
    col_terms: tl.tensor,
    col_pooling: tl.tensor,
    col_first: tl.tensor,
    pooled: tl.tensor,
    row_pieces: int,
    col_pieces: int,
    width: int,
    blocks: int,
    rules: int,
    layers: int,
    on_diagonal: int,
    M: tl.constexpr,
    N: tl.constexpr,
    PIECES: tl.constexpr,
    BIASED: tl.constexpr,
    RELU_SHARE: tl.constexpr,
    TANGENT: tl.constexpr,
) -> None:
    """Every block for one pair of small panels, with Sigma and Theta held in registers."""
    p, q = tl.program_id(0).to(tl.int64), tl.program_id(1).to(tl.int64)
    if on_diagonal != 0 and q < p:
        return
    dtype: tl.constexpr = pooled.dtype.element_ty
    sigma = tl.zeros((M, N), dtype)
    feature = 0
    while feature < width:
        left = _matrix(row_inputs + p * M * width + feature, M, 16, width)
        right = _transposed(col_inputs + q * N * width + feature, N, 16, width)
        sigma = tl.dot(left, right, sigma, input_precision="ieee", out_dtype=dtype)
        feature += 16
    theta = sigma
    i = tl.load(row_first + p) + tl.arange(0, PIECES)
    j = tl.load(col_first + q) + tl.arange(0, PIECES)
    real = (i < tl.load(row_first + p + 1))[:, None] & (j < tl.load(col_first + q + 1))[None, :]

    block = 0
    while block < blocks:
        if block > 0:
            new_sigma, new_theta = tl.zeros((M, N), dtype), tl.zeros((M, N), dtype)
            rule = 0
            while rule < rules:
                hop = (block - 1) * rules + rule
                down = _matrix(row_hops + (p * (blocks - 1) * rules + hop) * M * M, M, M, M)
                across = _transposed(col_hops + (q * (blocks - 1) * rules + hop) * N * N, N, N, N)
                new_sigma += _sandwich(down, sigma, across)
                new_theta += _sandwich(down, theta, across)
                rule += 1
            sigma, theta = new_sigma, new_theta
        rows = row_terms + (p * blocks + block) * 2 * layers * M + tl.arange(0, M)
        cols = col_terms + (q * blocks + block) * 2 * layers * N + tl.arange(0, N)
        sigma, theta = _layers(sigma, theta, layers, rows, cols, M, N, BIASED, RELU_SHARE)
        pool_rows = _matrix(row_pooling + (p * blocks + block) * PIECES * M, PIECES, M, M)
        pool_cols = _transposed(col_pooling + (q * blocks + block) * PIECES * N, PIECES, N, N)
        place = (block * row_pieces + i[:, None]) * col_pieces + j[None, :]
        read = theta if TANGENT else sigma
        tl.store(pooled + place, _sandwich(pool_rows, read, pool_cols), mask=real)
        block += 1


@triton.jit(
    do_not_specialize=[
        *("first_row", "rule_stride", "first_source", "rules", "height", "width", "layers"),
        *("row_stride", "col_stride"),
    ],
    do_not_specialize_on_alignment=["row_terms", "col_terms"],
)
def streamed(
    pointers: tl.tensor,
    sources: tl.tensor,
    weights: tl.tensor,
    first_row: int,
    rule_stride: int,
    first_source: int,
    rules: int,
    source: tl.tensor,
    source_plane: int,
    source_stride: int,
    target: tl.tensor,
    target_plane: int,
    target_stride: int,
    height: int,
    width: int,
    layers: int,
    row_terms: tl.tensor,
    col_terms: tl.tensor,
    row_stride: int,
    col_stride: int,
    READ: tl.constexpr,
    WRITE: tl.constexpr,
    TRANSPOSE: tl.constexpr,
    BIASED: tl.constexpr,
    RELU_SHARE: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """Sparse rows times a state in memory, then `layers` ReLU layers, for panels of any size.

    `READ` and `WRITE` count planes: 2 for Sigma and Theta, 1 for a single matrix.
    """
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    col = tl.program_id(1) * COLS + tl.arange(0, COLS)
    sigma = tl.zeros((ROWS, COLS), target.dtype.element_ty)
    theta = tl.zeros((ROWS, COLS), target.dtype.element_ty)
    rule = 0
    while rule < rules:
        bounds = pointers + first_row + rule * rule_stride + row
        first = tl.load(bounds, mask=row < height, other=0)
        length = tl.load(bounds + 1, mask=row < height, other=0) - first
        planes = source + tl.cast(rule, tl.int64) * 2 * source_plane
        longest, entry = tl.max(length), 0
        while entry < longest:
            live = entry < length
            weight = tl.load(weights + first + entry, mask=live, other=0)[:, None]
            origin = tl.load(sources + first + entry, mask=live, other=0) - first_source
            cells = planes + origin.to(tl.int64)[:, None] * source_stride + col[None, :]
            # Planes are padded to whole programs, so columns need no mask.
            sigma += weight * tl.load(cells, mask=live[:, None], other=0)
            if READ == 2:
                theta += weight * tl.load(cells + source_plane, mask=live[:, None], other=0)
            entry += 1
        rule += 1
    if READ == 1:
        theta = sigma

    if TRANSPOSE:
        cells = target + col.to(tl.int64)[None, :] * target_stride + row[:, None]
    else:
        cells = target + row.to(tl.int64)[:, None] * target_stride + col[None, :]
        rows, cols = row_terms + tl.minimum(row, height - 1), col_terms + tl.minimum(col, width - 1)
        sigma, theta = _layers(
            sigma, theta, layers, rows, cols, row_stride, col_stride, BIASED, RELU_SHARE
        )
    tl.store(cells, sigma)
    if WRITE == 2:
        tl.store(cells + target_plane, theta)
