"""Paddle's public functions in protobuf models, and the ops that no such function writes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import paddle

from differential.case import Recipe
from differential.functions import calls
from differential.static_graph import append_op, foreign_op, op, program
from differential.suites.paddle2._sweep import BOTH, sequences
from differential.suites.paddle2.fill import moments
from differential.values import f32, i64, integers, reals


def reorg(x: Any) -> Any:
    """What space_to_depth did, with a block size of 2, before Paddle dropped it."""
    n, c, h, w = x.shape
    moved = x.reshape([n, 2, 2, c // 4, h, w]).transpose([0, 3, 4, 1, 5, 2])
    return moved.reshape([n, c * 4, h // 2, w // 2])


def recommendation() -> Iterator[Recipe]:
    for name in ("partial_concat", "partial_sum"):
        yield op(name, {"X": [reals(2, 4), reals(2, 4)]}, {"start_index": 1, "length": 2})
        yield op(name, {"X": [integers(2, 4), integers(2, 4)]}, {"start_index": 1})
    yield op("partial_concat", {"X": [reals(2, 4)]}, {"start_index": -3})
    for flag in BOTH:
        yield op("cvm", {"X": reals(3, 4, low=0), "CVM": reals(3, 2)}, {"use_cvm": flag})
        for slot_dim in (-1, 2):
            sums = {slot: reals(4, low=1) for slot in ("BatchSize", "BatchSum", "BatchSquareSum")}
            affine = {"scale_w": reals(4), "bias": reals(4)} if flag else {}
            inputs = {"X": f32([[0, 1, 2, 3], [4, 5, 0, 7]]), **sums, **affine}
            attrs = {"slot_dim": slot_dim, "enable_scale_and_shift": flag}
            yield op("data_norm", inputs, attrs, "Y Means Scales")
    for x in (reals(2, 4, 3), sequences(reals(6, 3), 1, 5)):
        yield op("row_conv", {"X": x, "Filter": reals(3, 3)})


def others() -> Iterator[Recipe]:
    for dim, iterations in ((0, 1), (1, 3), (1, 0)):
        inputs = {"Weight": reals(2, 3, 2), "U": reals(2 + dim), "V": reals(6 - 2 * dim)}
        yield op("spectral_norm", inputs, {"dim": dim, "power_iters": iterations})
    for attrs in ({"value": 9.0}, {"value": 9.0, "offset": 1, "wrap": True}):
        yield op("fill_diagonal", {"X": reals(7, 3)}, attrs)
    yield op("fill_diagonal", {"X": reals(2, 2, 2)}, {"value": 9.0, "wrap": True})
    yield op("logcumsumexp", {"X": reals(2, 3)}, {"exclusive": True, "reverse": True})
    for name in ("l1_norm", "squared_l2_norm"):
        yield op(name, {"X": reals(2, 3)})
    yield op("hinge_loss", {"Logits": reals(3, 1), "Labels": f32([[0], [1], [1]])})
    labelled = {"X": reals(3, 4, low=0.1, high=1), "Label": i64([[3], [1], [0]])}
    for name in ("cross_entropy", "cross_entropy2"):
        yield op(name, labelled, {"ignore_index": 1})
    inputs = {"X": reals(4), "Label": f32([0, 1, -100, 0.5])}
    yield op("sigmoid_cross_entropy_with_logits", inputs, {"normalize": True})
    texts = {
        "Hyps": sequences(i64([[1], [2], [3]]), 2, 1),
        "Refs": sequences(i64([[2], [3], [3]]), 1, 2),
    }
    yield op("edit_distance", texts, {}, "Out SequenceNum")
    regions = {"X": reals(1, 4, 3, 4), "ROIs": sequences(f32([[0, 1, 2.5, 2], [1, 0, 9, 1]]), 2)}
    yield op("psroi_pool", regions, {"pooled_width": 2, "output_channels": 2})
    yield foreign_op("space_to_depth", {"X": reals(2, 8, 2, 4)}, {"blocksize": 2}, "Out", reorg)

    def stft(x: Any, window: Any) -> Any:
        attrs = {"n_fft": 4, "hop_length": 3, "normalized": True, "onesided": True}
        return append_op("as_real", {"X": append_op("stft", {"X": x, "Window": window}, attrs)})

    yield program("stft", stft, [reals(2, 11), reals(4)])
    for name, attrs in (
        ("truncated_gaussian_random", {"shape": [40_000], "mean": 1.0, "std": 0.5}),
        ("uniform_random_batch_size_like", {"shape": [-1, 20_000]}),
    ):

        def draw(x: Any, name: str = name, attrs: Any = attrs) -> Any:
            return moments(append_op(name, {"Input": x} if "like" in name else {}, attrs)[0])

        yield program(name, draw, [reals(2, 1)], atol=0.03)


def attention() -> Iterator[Recipe]:
    """Paddle runs these ops only on a GPU. Two heads of queries share one of keys and values."""

    def attend(q: Any, k: Any, v: Any, mask: Any, scale: float) -> Any:
        q, k, v = (x.transpose([0, 2, 1, 3]) for x in (q, k, v))
        later = paddle.full([3, 3], -1e9).triu(1)
        scores = paddle.matmul(q, k, transpose_y=True) * scale + mask + later
        return (paddle.nn.functional.softmax(scores) @ v).transpose([0, 2, 1, 3])

    arrays = (reals(1, 3, 2, 4), reals(1, 3, 1, 4), reals(1, 3, 1, 4), reals(1, 2, 3, 3))
    for name, slots, attrs, output in (
        ("flash_attn", "q k v attn_mask", {}, "out"),
        ("memory_efficient_attention", "query key value bias", {"scale": 0.3}, "output"),
    ):
        inputs = dict(zip(slots.split(), arrays, strict=True))
        equivalent = partial(attend, scale=attrs.get("scale", 0.5))
        yield foreign_op(name, inputs, attrs | {"causal": True}, output, equivalent)


def cases() -> Iterator[Recipe]:
    for call in calls():
        yield program(call.name, call.build, call.inputs, record=call.record, atol=call.atol)
    yield from recommendation()
    yield from others()
    yield from attention()
