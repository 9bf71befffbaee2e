"""Rarer layers, and losses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import geometric

from differential.functions.call import PADDLE3, Call, call
from differential.values import f32, i32, i64, integers, reals


def layers() -> Iterator[Call]:
    pools = ("sum", "mean", "max", "min")
    edges = (i64([0, 1, 2, 0]), i64([1, 2, 1, 0]))
    yield call(
        "segments",
        lambda x, n: [getattr(geometric, f"segment_{p}")(x, n) for p in pools],
        reals(4, 2),
        i32([0, 0, 2, 2]),
    )
    yield call(
        "send_u_recv",
        lambda x, s, d: [
            *(geometric.send_u_recv(x, s, d, p) for p in pools),
            geometric.send_u_recv(x, s, d, "sum", 3),
        ],
        reals(4, 2),
        *edges,
    )
    yield call(
        "messages",
        lambda x, e, s, d: [
            geometric.send_ue_recv(x, e, s, d, "mul", "max"),
            geometric.send_ue_recv(x, e[:, 0], s, d),
            geometric.send_uv(x, x, s, d),
        ],
        *(reals(5, 2), reals(4, 2), *edges),
    )
    yield call(
        "unpool3d",
        lambda x, n: F.max_unpool3d(x, n, 2),
        reals(1, 2, 1, 1, 2),
        i32([0, 7, 13, 2]).reshape(1, 2, 1, 1, 2),
    )
    if PADDLE3:
        yield call(
            "fractional pools",
            lambda x: [
                F.fractional_max_pool2d(x[0], [4, 5], None, 0.3, True),
                F.fractional_max_pool2d(x[0], 3, [2, 3], 0.8),
                F.fractional_max_pool3d(x, [2, 3, 4], None, 0.6, True),
            ],
            reals(1, 1, 3, 6, 7),
        )
        yield call(
            "psroi_pool",
            lambda x, boxes, n: paddle.vision.ops.psroi_pool(x, boxes, n, 2, 0.5),
            *(
                reals(2, 8, 3, 4),
                f32([[0, 1, 4.5, 5], [3.4, 2, 9, 3], [20, 20, 30, 30]]),
                i32([1, 2]),
            ),
        )
        yield call("reduce_as", paddle.reduce_as, reals(2, 3, 4), reals(3, 1))
        yield call(
            "range",
            lambda x: [x + paddle.range(1, 4, 1.5), paddle.range(5, 0, -2, dtype="int64")],
            reals(3),
        )
        yield call(
            "lp_pool",
            lambda x: [
                F.lp_pool2d(x, 2, 2),
                F.lp_pool2d(x.abs(), 1.5, 3, 2, 1, True, "NHWC"),
                F.lp_pool1d(x[0], 1, 2),
                F.lp_pool2d(x, np.inf, 2),
            ],
            reals(1, 4, 5, 4),
        )


def edit_distance(x: Any, y: Any, x_lengths: Any, y_lengths: Any, normalized: bool) -> Any:
    if PADDLE3:  # Its public function works only in dynamic mode.
        return paddle._C_ops.edit_distance(x, y, x_lengths, y_lengths, normalized)
    return F.loss.edit_distance(x, y, normalized, None, x_lengths, y_lengths)


def losses() -> Iterator[Call]:
    logits, labels, weights = reals(4, 3), i64([2, 0, 1, 2]), reals(3, low=0.5)
    p, q = reals(4, 3, low=0, high=1), reals(4, 3, low=0, high=1)
    modes = ("none", "mean", "sum")
    yield call(
        "cross_entropy",
        lambda x, n, w: [F.cross_entropy(x, n), F.cross_entropy(x, n, w, 1, "none")],
        logits,
        labels,
        weights,
    )
    yield call(
        "soft labels",
        lambda x, y: [
            F.cross_entropy(x, y, soft_label=True, axis=0, reduction="none"),
            F.cross_entropy(y, y, soft_label=True, use_softmax=False),
        ],
        logits,
        p,
    )
    yield call(
        "far logits",
        lambda x, n: F.softmax_with_cross_entropy(x, n, return_softmax=True, axis=1),
        60 * reals(2, 3, 4),
        integers(2, 1, 4, low=0, high=3),
    )
    yield call(
        "nll_loss",
        lambda x, n, w: [F.nll_loss(x, n), *(F.nll_loss(x, n, w, 0, m) for m in modes)],
        logits,
        labels,
        weights,
    )
    yield call(
        "nll_loss of images",
        lambda x, n: F.nll_loss(x, n, reduction="none"),
        reals(2, 3, 2, 2),
        integers(2, 2, 2, low=0, high=3),
    )
    yield call(
        "binary_cross_entropy",
        lambda x, y: F.binary_cross_entropy(x, y, reduction="none"),
        f32([0, 1, 0.3, 1]),
        f32([1, 0, 0.6, 1]),
    )
    yield call(
        "with logits",
        lambda x, y, w: [
            F.binary_cross_entropy_with_logits(x, y, None, "none", k) for k in (None, w)
        ],
        logits,
        p,
        weights,
    )
    yield call(
        "kl_div",
        lambda x, y: [F.kl_div(x, y, m) for m in (*modes, "batchmean")],
        logits,
        f32(p - 0.2),
    )
    yield call(
        "regression",
        lambda x, y: [F.smooth_l1_loss(x, y, "none", 0.7), F.log_loss(y[:, :1], y[:, 1:2])],
        logits,
        q,
    )
    yield call(
        "label_smooth",
        lambda y, w: [F.label_smooth(y), F.label_smooth(y, w, 0.3)],
        p,
        weights[None],
    )
    yield call(
        "identity_loss", lambda x: [paddle.incubate.identity_loss(x, m) for m in modes], logits
    )
    yield call("accuracy", lambda x, n: paddle.static.accuracy(x, n, 2), logits, labels[:, None])
    yield call(
        "ctc_loss",
        lambda x, y, m, n: F.ctc_loss(x, y, m, n, 1, "none"),
        *(reals(5, 3, 4), i32([[2, 2, 0], [3, 0, 0], [2, 2, 2]]), i64([5, 3, 4]), i64([3, 1, 3])),
    )
    yield call(
        "edit_distance",
        lambda x, y, m, n: [edit_distance(x, y, m, n, k) for k in (False, True)],
        *(
            integers(3, 5, low=0, high=3),
            integers(3, 4, low=0, high=3),
            i64([5, 0, 3]),
            i64([4, 2, 1]),
        ),
    )
    if PADDLE3:
        yield call("log_target", lambda x, y: F.kl_div(x, y, "none", True), logits, q)
    yield call(
        "composed losses",
        lambda x, y, n: [
            F.cross_entropy(x, n, label_smoothing=0.1),
            F.sigmoid_focal_loss(x, y),
            F.margin_ranking_loss(x, y, y.sign()),
            F.multi_margin_loss(x, n),
            F.multi_label_soft_margin_loss(x, y),
            F.poisson_nll_loss(x, y, full=True),
            F.soft_margin_loss(x, y.sign()),
            F.triplet_margin_loss(x, y, x * y),
            F.hinge_embedding_loss(x, y.sign()),
            F.npair_loss(x, y, n),
            F.dice_loss(y, n.unsqueeze(1)),
        ],
        *(logits, p, labels),
        record=False,
    )
