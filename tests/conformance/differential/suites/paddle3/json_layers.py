"""PaddlePaddle 3's network layers and detection ops."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops, nn
from paddle.vision import ops

from differential.case import Array, Recipe
from differential.json_program import api, gpu_op, stand_in
from differential.values import f32, i32, i64, integers, reals


def quantisation(name: str, ranges: Array, axis: int, round_type: int) -> Recipe:
    """Paddle 3 runs its quantising kernel for dequantize_linear too, so that is spelled out."""

    def apply(op: Any, x: Any, scale: Any) -> Any:
        state = [paddle.zeros_like(scale), paddle.zeros([1]), paddle.zeros([1])]
        return op(x, scale, *state, axis, 8, -128, 127, round_type, True, False)[0]

    def build(x: Any, scale: Any) -> Any:
        levels = apply(_C_ops.quantize_linear, x, scale)
        return levels, apply(_C_ops.dequantize_linear, levels, scale)

    def equivalent(x: Any, scale: Any) -> Any:
        levels = apply(_C_ops.quantize_linear, x, scale)
        return levels, levels * scale / 127

    return stand_in(name, build, equivalent, 2 * reals(3, 2), ranges)


def attention(q: Any, k: Any, v: Any, mask: Any = None, diagonal: int = 0) -> Any:
    """Without a mask it is causal."""
    if mask is None:
        mask = paddle.full([1, 1, q.shape[1], k.shape[1]], -np.inf).triu(diagonal + 1)
    k, v = (x.repeat_interleave(q.shape[2] // x.shape[2], 2) for x in (k, v))
    return F.scaled_dot_product_attention(q, k, v, mask, training=False)


def exported_on_gpus() -> Iterator[Recipe]:
    q, k, v = reals(1, 2, 4, 2), reals(1, 3, 2, 2), reals(1, 3, 2, 2)
    for mask in (reals(1, 4, 2, 3), None):
        attrs = {"causal": mask is None, "is_test": True}
        yield gpu_op("flash_attn", [q, k, v, None, mask], attrs, partial(attention, diagonal=1))
        yield gpu_op(
            "memory_efficient_attention", [q, k, v, mask], attrs | {"scale": -1.0}, attention
        )
    x, channels = reals(1, 2, 3, 3), [reals(2, low=0.5, high=1) for _ in range(4)]
    yield gpu_op(
        "sync_batch_norm_", [x, *channels], {"is_test": True, "epsilon": 1e-5}, F.batch_norm
    )
    yield gpu_op(
        "depthwise_conv2d_bias",
        [x, reals(2, 1, 2, 2), reals(2)],
        {"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1], "groups": 2},
        partial(F.conv2d, groups=2),
    )
    yield gpu_op(
        "rms_norm",
        [x, reals(3)],
        {"normalized_shape": [3], "epsilon": 0.01},
        lambda x, w: x * paddle.rsqrt(x.square().mean(-1, keepdim=True) + 0.01) * w,
    )


def layers() -> Iterator[Recipe]:
    x = reals(1, 4, 5, 4)
    channels = [reals(4), reals(4, low=0.5, high=1), reals(4), reals(4)]
    yield api(
        "conv2d",
        lambda x, w, b: [
            F.conv2d(x, w, b, 2, 1),
            F.conv2d(x, w, None, padding="SAME", dilation=2),
            F.conv2d(x, w, padding=[1, 0, 0, 1]),
        ],
        x,
        reals(2, 4, 3, 3),
        reals(2),
    )
    yield api(
        "conv2d_nhwc",
        lambda x, w: F.conv2d(x, w, data_format="NHWC"),
        reals(1, 4, 4, 2),
        reals(3, 2, 3, 3),
    )
    yield api(
        "depthwise",
        lambda x, w: [F.conv2d(x, w, padding=1, groups=4), F.conv2d_transpose(x, w, groups=4)],
        x,
        reals(4, 1, 3, 3),
    )
    yield api(
        "conv2d_transpose",
        lambda x, w: [
            F.conv2d_transpose(x, w, stride=2, output_padding=1),
            F.conv2d_transpose(x, w, stride=2, output_size=[6, 5]),
        ],
        reals(1, 2, 2, 2),
        reals(2, 1, 3, 3),
    )
    yield api(
        "conv1d",
        lambda x, w, b: F.conv1d(x, w, b, padding=1),
        reals(1, 2, 5),
        reals(3, 2, 3),
        reals(3),
    )
    yield api(
        "conv3d",
        lambda x, w: [F.conv3d(x, w), F.conv3d_transpose(x, w)],
        reals(1, 2, 2, 3, 3),
        reals(2, 2, 1, 2, 2),
    )
    yield api(
        "deformable_conv",
        lambda x, o, w, m: [ops.deform_conv2d(x, o, w, mask=m), ops.deform_conv2d(x, o, w)],
        reals(1, 2, 3, 3),
        reals(1, 8, 2, 2),
        reals(2, 2, 2, 2),
        reals(1, 4, 2, 2),
    )
    yield api(
        "pool2d",
        lambda x: [
            F.max_pool2d(x, 3, 2, 1),
            F.max_pool2d(x, 2, 2, ceil_mode=True),
            F.avg_pool2d(x, 3, 2, 1, exclusive=False),
            F.avg_pool2d(x, 2, 1, "SAME"),
            F.adaptive_avg_pool2d(x, 1),
            F.adaptive_avg_pool2d(x, [3, 2]),
            F.avg_pool2d(x, 2, data_format="NHWC"),
        ],
        x,
    )
    yield api("pool2d_to_tensor_size", lambda x, n: F.adaptive_avg_pool2d(x, [n, 2]), x, i64([3]))
    yield api(
        "max_pool_with_index",
        lambda x: [
            *F.max_pool2d(x, 2, return_mask=True),
            F.adaptive_max_pool2d(x, 2),
            *F.max_pool2d(x, 2, return_mask=True, ceil_mode=True),
        ],
        x,
    )
    yield api(
        "pool3d", lambda x: [F.max_pool3d(x, 2), F.adaptive_avg_pool3d(x, 1)], reals(1, 2, 2, 4, 2)
    )
    yield api(
        "batch_norm",
        lambda x, *c: [
            F.batch_norm(x, *c),
            F.batch_norm(x, *c, epsilon=0.1, data_format="NHWC"),
            _C_ops.batch_norm(x, *c, True, 0.9, 1e-5, "NCHW", True, False)[0],
        ],
        reals(1, 4, 2, 4),
        *channels,
    )
    yield api(
        "normalisations",
        lambda x, w, b: [
            F.layer_norm(x, [4], w, b),
            F.layer_norm(x, [2, 4], epsilon=0.001),
            F.instance_norm(x, weight=w, bias=b),
            F.group_norm(x, 2, weight=w, bias=b),
            F.group_norm(x, 2, data_format="NHWC"),
            F.local_response_norm(x, 3),
        ],
        reals(1, 4, 2, 4),
        reals(4),
        reals(4),
    )
    yield api(
        "dropout",
        lambda x: [
            F.dropout(x, 0.3, training=False),
            F.dropout(x, 0.3, training=False, mode="downscale_in_infer"),
        ],
        reals(2, 2),
    )
    yield api(
        "shuffles",
        lambda x: [
            F.pixel_shuffle(x, 2),
            F.pixel_unshuffle(x, 2),
            F.channel_shuffle(x, 2),
            F.temporal_shift(x, 2),
            F.maxout(x, 2),
        ],
        reals(2, 4, 2, 2),
    )
    yield api(
        "affine_channel",
        lambda x, w, b: _C_ops.affine_channel(x, w, b, "NCHW"),
        reals(1, 2, 2, 2),
        reals(2),
        reals(2),
    )
    yield quantisation("quantisation", f32([2.5]), -1, 0)
    yield quantisation("quantisation_by_channel", f32([1.5, 3]), 1, 1)
    yield api("unfold", lambda x: F.unfold(x, 2, paddings=1, strides=2), reals(1, 2, 3, 3))


def sampling() -> Iterator[Recipe]:
    x = reals(1, 1, 3, 4)
    for mode in ("nearest", "bilinear", "bicubic"):
        yield api(
            f"interpolate_{mode}",
            lambda x, size, mode=mode: [
                F.interpolate(x, [5, 3], mode=mode),
                F.interpolate(x, scale_factor=1.5, mode=mode),
                F.interpolate(x, size, mode=mode),
                F.interpolate(x, [size[0], 2], mode=mode, align_corners=mode != "nearest"),
            ],
            x,
            i32([2, 5]),
        )
    yield api(
        "interpolate_inexact_scale",
        lambda x: [
            F.interpolate(x, scale_factor=s, mode=m)
            for s in (0.7, 0.3, 1.1)
            for m in ("nearest", "bilinear")
        ],
        reals(1, 1, 10, 10),
    )
    yield api(
        "interpolate_linear",
        lambda x: F.interpolate(x, [7], mode="linear", data_format="NCW"),
        reals(1, 2, 4),
    )
    yield api(
        "interpolate_trilinear",
        lambda x: F.interpolate(x, [3, 3, 3], mode="trilinear", data_format="NCDHW"),
        reals(1, 1, 2, 2, 2),
    )
    yield api(
        "grid_sample",
        lambda x, g: [
            F.grid_sample(x, g),
            F.grid_sample(x, g, "bilinear", "border", False),
            F.grid_sample(x, g, "nearest", "reflection"),
        ],
        x,
        reals(1, 2, 3, 2),
    )
    yield api(
        "affine_grid",
        lambda t, s: [F.affine_grid(t, [1, 1, 2, 3]), F.affine_grid(t, s, False)],
        reals(1, 2, 3),
        i32([1, 1, 3, 2]),
    )


def recurrent() -> Iterator[Recipe]:
    x, lengths = reals(2, 3, 2), i64([3, 2])
    yield api("lstm", lambda x: nn.LSTM(2, 2, direction="bidirect")(x), x)
    yield api("gru_with_lengths", lambda x, n: nn.GRU(2, 2, 2)(x, sequence_length=n), x, lengths)
    yield api("simple_rnn_without_state", lambda x: nn.SimpleRNN(2, 2)(x)[0], x)
    yield api("rnn_of_cells", lambda x: nn.RNN(nn.GRUCell(2, 2))(x), x)
    yield api("viterbi_decode", paddle.text.viterbi_decode, reals(2, 3, 4), reals(4, 4), lengths)
    yield api(
        "gather_tree",
        F.gather_tree,
        integers(3, 1, 2, low=0, high=9),
        integers(3, 1, 2, low=0, high=2),
    )


def boxes(*shape: int) -> Array:
    corners = reals(*shape, 2, low=0, high=4)
    return np.concatenate([corners, corners + reals(*shape, 2, low=2, high=4)], -1)


def detection() -> Iterator[Recipe]:
    count = i32([3])
    scores = reals(2, 2, 5, low=0, high=1)
    for label, threshold in {"": 0.3, "_of_nothing": 2.0}.items():
        yield api(
            f"multiclass_nms3{label}",
            lambda b, s, t=threshold: _C_ops.multiclass_nms3(
                b, s, None, t, 4, 5, 0.4, False, 1.0, -1
            ),
            boxes(2, 5),
            scores,
        )
    yield api(
        "matrix_nms",
        lambda b, s: ops.matrix_nms(b, s, 0.2, 0.1, 4, 5, background_label=-1, return_index=True),
        boxes(2, 5),
        scores,
    )
    yield api("nms", lambda b, s: ops.nms(b, 0.3, s), boxes(6), reals(6, low=0, high=1))
    yield api(
        "box_coder",
        lambda p, t: ops.box_coder(p, [0.1, 0.1, 0.2, 0.2], t, "decode_center_size"),
        boxes(3),
        reals(1, 3, 4),
    )
    yield api(
        "prior_box",
        lambda x, image: ops.prior_box(x, image, [2.0], [4.0], [2.0], flip=True),
        reals(1, 1, 2, 1),
        reals(1, 1, 4, 4),
    )
    yield api(
        "yolo_box",
        lambda x, size: ops.yolo_box(x, size, [4, 6], 2, 0.3, 8),
        reals(1, 7, 2, 2),
        i32([[16, 20]]),
    )
    yield api(
        "roi",
        lambda x, b, n: [ops.roi_align(x, b, n, 2, 0.5), ops.roi_pool(x, b, n, 2, 0.5)],
        reals(1, 1, 4, 4),
        boxes(3),
        count,
    )
    yield api(
        "distribute_fpn_proposals",
        lambda b, n: ops.distribute_fpn_proposals(b, 2, 3, 3, 3, rois_num=n),
        boxes(3),
        count,
    )
    yield api(
        "generate_proposals",
        lambda *inputs: ops.generate_proposals(*inputs, 6, 4, return_rois_num=True),
        reals(1, 2, 2, 2, low=0, high=1),
        0.2 * reals(1, 8, 2, 2),
        f32([[8, 8]]),
        boxes(2, 2, 2),
        np.ones((2, 2, 2, 4), "float32"),
    )


def cases() -> Iterator[Recipe]:
    yield from layers()
    yield from sampling()
    yield from recurrent()
    yield from detection()
    yield from exported_on_gpus()
