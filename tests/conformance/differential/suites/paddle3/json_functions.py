"""Paddle's public functions in JSON models, and the ops that no such function writes."""

import dataclasses
from collections.abc import Iterator

import paddle
from paddle import _C_ops

from differential.case import Recipe
from differential.functions import calls
from differential.functions.call import Call
from differential.functions.numbers import moments
from differential.functions.signals import windowed
from differential.json_program import api, gpu_op, make_case, stand_in
from differential.values import f32, reals


def recipe(call: Call) -> Recipe:
    return Recipe(
        call.name,
        lambda: dataclasses.replace(make_case(call.build, call.inputs), atol=call.atol),
        record=call.record,
    )


def cases() -> Iterator[Recipe]:
    yield from map(recipe, calls())
    yield api("cvm", lambda x, y: _C_ops.cvm(x, y, True), reals(2, 4, low=0), reals(2, 2))
    yield api(
        "spectral_norm",
        lambda w, u, v: _C_ops.spectral_norm(w, u, v, 1, 2, 1e-12),
        reals(2, 3),
        reals(3),
        reals(2),
    )
    yield api("fill_diagonal", lambda x: _C_ops.fill_diagonal(x, 9.0, -1, False), reals(4, 3))
    yield api("norms", lambda x: [_C_ops.l1_norm(x), _C_ops.squared_l2_norm(x)], reals(2, 3))
    yield api("hinge_loss", _C_ops.hinge_loss, reals(3, 1), f32([[0], [1], [1]]))
    yield api("slogdet_v2", _C_ops.slogdet_v2, reals(2, 3, 3))
    yield stand_in(
        "stft",
        lambda x, w: paddle.as_real(_C_ops.stft(x, w, 4, 3, False, False)),
        lambda x, w: paddle.as_real(
            windowed(paddle.signal.stft, x, 4, 3, 4, w, False, onesided=False)
        ),
        reals(2, 11),
        reals(4),
    )
    yield recipe(
        moments(
            "truncated",
            lambda x: (
                x
                + _C_ops.truncated_gaussian_random(
                    x.shape, 1.0, 0.5, 0, 0.8, 3.0, x.dtype, paddle.CPUPlace()
                )
            ),
            0,
        )
    )
    yield recipe(
        moments(
            "like a batch",
            lambda x: _C_ops.uniform_random_batch_size_like(
                x, [-1, 2], 0, 0, 1.0, 2.0, 0, 0, 0, 1.0, x.dtype
            ),
            0,
        )
    )

    yield gpu_op(
        "depthwise_conv3d_bias",
        [reals(1, 2, 2, 3, 3), reals(2, 1, 2, 2, 2), reals(2)],
        {"strides": [1, 1, 1], "paddings": [0, 0, 0], "groups": 2},
        lambda x, w, b: paddle.nn.functional.conv3d(x, w, b, groups=2),
    )
    matrix = reals(2, 4)
    for name in ("memcpy_d2h", "memcpy_h2d", "moving_average_abs_max_scale"):
        yield gpu_op(name, [matrix], {}, lambda x: x.flip(0).flip(0))
    yield gpu_op("soft_relu", [matrix], {"threshold": 1.0}, lambda x: x.clip(-1, 1).exp().log1p())
    columns = {"start_index": 1, "length": 2}
    yield gpu_op("partial_concat", [matrix], columns, lambda x: x[:, 1:3])
    yield gpu_op("partial_sum", [matrix], columns, lambda x: x[:, 1:3])
    # The likeliest token alone has more than the probability that is asked for.
    yield gpu_op(
        "top_p_sampling",
        [f32([[0.2, 0.7, 0.1], [0.1, 0.3, 0.6]]), f32([[0.6], [0.5]])],
        {"seed": -1, "k": 0, "mode": "truncate"},
        lambda x, p: paddle.topk(x + 0 * p, 1)[0],
    )
