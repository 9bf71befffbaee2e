"""Small networks that set off each of the rewrites in Paddle-Lite's converter."""

import numpy as np
import paddle

from differential.case import Array
from differential.static_graph import Variable, weight
from differential.suites.paddle2._layers import (
    add,
    batch_norm,
    biased,
    binary,
    conv,
    convolve,
    emit,
    levels,
    linear_pair,
    linear_weight,
    observed,
    prelu,
    scale,
    simulated,
    simulated_weight,
    ternary,
    unary,
)
from differential.values import f32, reals

Outputs = list[Variable]


def convolutions(x: Variable) -> Outputs:
    depthwise = convolve(x, weight(reals(4, 1, 3, 3)), "depthwise_conv2d", groups=4)
    grown = convolve(x, weight(reals(4, 3, 2, 2)), "conv2d_transpose", stride=2)
    return [
        unary("relu", batch_norm(conv(x, 5, 3))),
        unary("relu6", batch_norm(depthwise)),
        unary("relu", biased(grown)),
        unary("leaky_relu", conv(conv(x, 6), 3)),
    ]


def conv_activations(x: Variable) -> Outputs:
    names = ("hard_swish", "hard_sigmoid", "swish", "sigmoid", "tanh", "abs")
    return [*(unary(name, conv(x)) for name in names), prelu(conv(x))]


def residuals(x: Variable) -> Outputs:
    y = add(unary("tanh", x), unary("relu", conv(x)))
    return [unary("relu", add(x, conv(y))), unary("relu6", scale(conv(x), 1.5, 0.5))]


def elementwise(x: Variable) -> Outputs:
    y = unary("sigmoid", x)
    pairs = [
        ("add", "relu"),
        ("sub", "tanh"),
        ("mul", "abs"),
        ("add", "relu6"),
        ("mul", "relu"),
    ]
    outputs = [unary(act, binary(f"elementwise_{name}", x, y, axis=-1)) for name, act in pairs]
    product = binary("elementwise_mul", x, y, axis=-1)
    return [*outputs, unary("relu6", scale(product, 5.0, 1.0))]


def scales(x: Variable) -> Outputs:
    return [
        scale(scale(x, 2.0, 1.0), 3.0, -1.0),
        unary("relu", scale(x, 2.0, 1.0, after=False)),
        unary("leaky_relu", scale(x, -2.0, 0.5)),
        scale(unary("relu6", scale(x, 4.0, 3.0)), 0.25, 1.0),
        unary("tanh", unary("dropout", x, dropout_prob=0.25, is_test=True)),
    ]


def products(x: Variable) -> Outputs:
    rows = unary("reshape2", x, shape=[0, -1])
    steps = unary("reshape2", x, shape=[0, 4, -1])
    return [
        unary("relu", biased(binary("mul", x, weight(reals(80, 3))))),
        biased(binary("mul", x, weight(reals(20, 3)), x_num_col_dims=2), -1),
        biased(binary("matmul", rows, weight(reals(80, 2)))),
        biased(binary("matmul", steps, weight(reals(20, 3))), -1),
        binary("matmul", steps, steps, transpose_Y=True, alpha=0.5),
    ]


def new_products(x: Variable) -> Outputs:
    rows = unary("flatten_contiguous_range", x, start_axis=1, stop_axis=3)
    steps = unary("reshape2", x, shape=[0, 4, -1])
    return [
        unary("relu6", biased(binary("matmul_v2", steps, weight(reals(20, 3))), -1)),
        prelu(biased(binary("mul", rows, weight(reals(80, 3))))),
        binary("matmul_v2", steps, weight(reals(3, 20)), trans_y=True),
    ]


def patterns(x: Variable) -> Outputs:
    halves = unary("transpose2", unary("reshape2", x, shape=[0, 2, 2, 4, 5]), axis=[0, 2, 1, 3, 4])
    last = unary("softmax", unary("transpose2", x, axis=[0, 2, 3, 1]), axis=-1)
    norm = {"X": x, "Scale": weight(reals(4)), "Bias": weight(reals(4))}
    above = binary("greater_than", x, weight(f32([0.5])))
    return [
        unary("reshape2", halves, shape=[0, 4, 4, 5]),
        unary("transpose2", last, axis=[0, 3, 1, 2]),
        unary("relu", emit("instance_norm", norm, {})),
        unary("cast", above, in_dtype=0, out_dtype=5),
        binary("elementwise_mul", x, unary("sigmoid", x), axis=-1),
        unary("pool2d", x, pooling_type="avg", adaptive=True, ksize=[1, 1]),
        unary("nearest_interp", x, scale=1.5, interp_method="nearest", align_corners=False),
    ]


def shapes(x: Variable) -> Outputs:
    """The converter treats 0-D tensors in its own way, and changes the widths of integers."""
    dims = paddle.shape(x)
    rows = paddle.reshape(conv(x), [dims[0], dims[2] * dims[3], 4])
    best = paddle.argmax(rows, axis=2)
    return [
        rows - paddle.mean(x),
        paddle.unsqueeze(paddle.mean(x), 0),
        paddle.full([dims[0], 3], 2.5),
        paddle.cast(best + paddle.ones([1], "int64"), "float32"),
        paddle.nn.functional.normalize(rows, axis=2),
        paddle.nn.functional.interpolate(x, size=[dims[2] * 2, dims[3] + 1], mode="bilinear"),
    ]


def stored_weights(x: Variable) -> Outputs:
    y = batch_norm(convolve(x, weight(ternary(5, 4, 3, 3, axis=0))))
    y = unary("relu", biased(convolve(unary("tanh", y), weight(ternary(4, 5, 1, 1, axis=0)))))
    ids = unary("reshape2", paddle.argmax(y, axis=1), shape=[-1, 1])
    table = {"Ids": ids, "W": weight(ternary(4, 3, axis=1))}
    return [
        biased(binary("mul", y, weight(ternary(80, 3, axis=1)))),
        binary("matmul", y, weight(ternary(5, 5, axis=1))),
        emit("lookup_table", table, {"padding_idx": -1}),
    ]


def _thinned(values: Array, rows_alike: int = 1) -> Array:
    kept = reals(-(-len(values) // rows_alike), *values.shape[1:]) > 0.7
    kept[1] = False
    return f32(values * np.repeat(kept, rows_alike, axis=0)[: len(values)])


def sparse(x: Variable) -> Outputs:
    y = unary("tanh", conv(x, 16, 3))
    single = unary("relu", biased(convolve(y, weight(_thinned(reals(9, 16, 1, 1))))))
    paired = unary("relu6", convolve(y, weight(_thinned(reals(9, 16, 1, 1), 2))))
    joined = paddle.concat([single, paired], axis=1)
    return [single, biased(convolve(joined, weight(_thinned(reals(6, 18, 1, 1)))))]


def int8_sparse(x: Variable) -> Outputs:
    y = linear_pair(unary("tanh", conv(x, 16, 3)), 1.0)
    y = convolve(y, linear_weight(_thinned(levels(12, 16, 1, 1, axis=0)), 0))
    y = linear_pair(unary("relu", biased(y)), 3.0)
    return [convolve(y, linear_weight(_thinned(levels(7, 12, 1, 1, axis=0), 2), 0))]


def _frozen(x: Variable, limit: float, op_type: str, values: Array, **attrs: int) -> Variable:
    """The weight holds whole numbers, and the op's result is scaled back."""
    x, stored = observed("fake_quantize_moving_average_abs_max", x, limit)
    if op_type == "mul":
        inputs = {"X": binary("mul", x, weight(values)), "Scale": stored}
        return emit("fake_dequantize_max_abs", inputs, {"max_range": 127 * 127 / 0.3})
    limits = weight(reals(len(values), low=0.2, high=0.6))
    inputs = {
        "X": convolve(x, weight(values), op_type, **attrs),
        "Scales": [limits, stored],
    }
    return emit("fake_channel_wise_dequantize_max_abs", inputs, {"quant_bits": [8, 8]})


def int8_frozen(x: Variable) -> Outputs:
    y = unary("relu", batch_norm(_frozen(x, 1.8, "conv2d", levels(4, 4, 3, 3, axis=0))))
    y = _frozen(y, 5.0, "depthwise_conv2d", levels(4, 1, 3, 3, axis=0), groups=4)
    y = _frozen(unary("relu6", biased(y)), 4.0, "mul", levels(80, 5, axis=1))
    return [biased(_frozen(unary("relu", biased(y)), 6.0, "mul", levels(5, 3, axis=1)))]


def int8_simulated(x: Variable) -> Outputs:
    y = convolve(simulated(x, 1.8), simulated_weight(reals(4, 4, 3, 3) / 4, 0))
    y = unary("hard_swish", batch_norm(y))
    y = unary(
        "leaky_relu",
        convolve(simulated(y, 4.0), simulated_weight(reals(3, 4, 1, 1), 0)),
    )
    rows = simulated(unary("reshape2", y, shape=[0, -1]), 8.0)
    return [y, biased(binary("matmul", rows, simulated_weight(reals(60, 3), 1)))]


def int8_linear(x: Variable) -> Outputs:
    y = convolve(linear_pair(x, 2.0), linear_weight(levels(4, 4, 3, 3, axis=0), 0))
    y = linear_pair(unary("relu", biased(y)), 5.0)
    kernel = linear_weight(levels(4, 3, 2, 2, axis=1), 1)
    steps = linear_pair(unary("reshape2", unary("tanh", conv(x)), shape=[0, 4, -1]), 1.0)
    return [
        convolve(y, kernel, "conv2d_transpose", stride=2),
        biased(binary("matmul_v2", steps, linear_weight(levels(20, 3, axis=1), 1)), -1),
        binary("matmul_v2", steps, linear_weight(levels(20, 2, axis=1), 1, "float32")),
    ]


def int8_attention(x: Variable) -> Outputs:
    steps = linear_pair(unary("reshape2", x, shape=[0, 10, 8]), 2.0)
    mask = unary(
        "reshape2",
        paddle.mean(unary("reshape2", x, shape=[0, 10, 8]), 2),
        shape=[0, 1, 1, 10],
    )

    def heads() -> Variable:
        y = biased(binary("matmul_v2", steps, linear_weight(levels(8, 8, axis=1), 1)), -1)
        return unary("transpose2", unary("reshape2", y, shape=[0, 0, 2, 4]), axis=[0, 2, 1, 3])

    queries, keys = linear_pair(scale(heads(), 0.5), 4.0), linear_pair(heads(), 7.0)
    scores = unary("softmax", add(binary("matmul_v2", queries, keys, trans_y=True), mask), axis=-1)
    scores = unary("dropout", scores, is_test=True, dropout_implementation="upscale_in_train")
    return [binary("matmul_v2", linear_pair(scores, 1.0), linear_pair(heads(), 6.0))]


def loop(x: Variable) -> Outputs:
    kernel = weight(reals(4, 4, 1, 1))
    start, end = paddle.zeros([1], "int64"), paddle.full([1], 3, "int64")
    history = paddle.tensor.array_write(x, start)

    def step(i: Variable, y: Variable, history: Variable) -> Outputs:
        y = unary("tanh", add(convolve(y, kernel), x))
        i = paddle.increment(i)
        return [i, y, paddle.tensor.array_write(y, i, history)]

    _, y, history = paddle.static.nn.while_loop(
        lambda i, *_: i < end, step, [start, conv(x), history]
    )
    return [scale(y, 2.0), paddle.tensor.array_read(history, paddle.ones([1], "int64"))]


def branches(x: Variable) -> Outputs:
    level = paddle.mean(paddle.reshape(x, [1, -1]), axis=1)
    zero = paddle.zeros([1])
    return [
        scale(paddle.static.nn.cond(test, lambda: conv(x), lambda: unary("tanh", x)), 2.0)
        for test in (level > zero, level < zero)
    ]
