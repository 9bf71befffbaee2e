"""PaddlePaddle 3's ops that make, rearrange and index tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops

from differential.case import Recipe
from differential.json_program import api, rows
from differential.values import bools, i32, i64, integers, reals


def making() -> Iterator[Recipe]:
    yield api(
        "full",
        lambda x: [
            x + paddle.full([2, 3], 0.1),
            paddle.ones([2], "int32"),
            paddle.zeros([], "int64"),
            paddle.full([2], True, "bool"),
            paddle.full([rows(x), 2], 7, "int64"),
            paddle.full([2], x[0, 0]),
            paddle.full([1], -np.inf),
        ],
        reals(2, 3),
    )
    yield api(
        "full_like",
        lambda x: [
            paddle.zeros_like(x),
            paddle.ones_like(x, "int32"),
            paddle.full_like(x, 2.5),
            _C_ops.fill(x, 3.0),
            _C_ops.full_batch_size_like(x, [4, -1], x.dtype, 1.5, 0, 1, paddle.CPUPlace()),
        ],
        reals(2, 3),
    )
    yield api(
        "empty",
        lambda x: [
            paddle.empty([2, 3]).numel(),
            paddle.shape(_C_ops.empty_like(x, x.dtype, paddle.CPUPlace())),
        ],
        reals(2, 3),
    )
    yield api(
        "constants",
        lambda x: [
            x + paddle.to_tensor([[0.5], [1.5]]),
            paddle.to_tensor([1, -2]),
            paddle.to_tensor([True, False]),
            paddle.assign(np.array([2**40, 3])),
        ],
        reals(2, 3),
    )
    yield api(
        "arange",
        lambda n: [
            paddle.arange(n),
            paddle.arange(1, n, 2, "int32"),
            paddle.arange(n, dtype="float32"),
            paddle.arange(0, 1, 0.3, "float32"),
        ],
        i64(5),
    )
    yield api(
        "linspace",
        lambda n: [paddle.linspace(-1, 1, n), paddle.linspace(0, 9, 4, "int64")],
        i32([5]),
    )
    yield api(
        "eye", lambda x: [x @ paddle.eye(3, 2), paddle.eye(rows(x), dtype="int64")], reals(2, 3)
    )
    yield api("meshgrid", paddle.meshgrid, reals(2), reals(3))
    yield api(
        "one_hot",
        lambda n, depth: [F.one_hot(n, 4), F.one_hot(n, depth)],
        integers(3, low=0, high=4),
        i32([5]),
    )
    yield api(
        "sequence_mask",
        lambda n: [F.sequence_mask(n, 5, "float32"), F.sequence_mask(n)],
        i64([1, 3, 0]),
    )
    yield api(
        "sizes",
        lambda x: [paddle.shape(x), _C_ops.shape(x), x.numel(), paddle.is_empty(x)],
        reals(2, 3),
    )
    yield api(
        "random_shapes",
        lambda x: [
            paddle.shape(paddle.rand([rows(x), 4])),
            paddle.shape(paddle.randn([3])),
            paddle.randint(4, 5, [2]),
        ],
        reals(2, 3),
    )
    yield api(
        "copies",
        lambda x: [
            x.clone(),
            x.detach() + 1,
            _C_ops.memcpy(x, 0),
            paddle.static.Print(x, print_phase="backward") + 1,
        ],
        reals(2),
    )


def rearranging() -> Iterator[Recipe]:
    x = reals(2, 3, 4)
    yield api(
        "reshape",
        lambda x: [
            x.reshape([0, -1]),
            x.reshape([rows(x), 2, -1]),
            x.reshape(paddle.shape(x).flip(0)),
            x[0, 0, :1].reshape([]),
        ],
        x,
    )
    yield api("flatten", lambda x: [x.flatten(), x.flatten(1), x.flatten(0, -2)], x)
    yield api(
        "squeeze",
        lambda x: [x.squeeze(), x.squeeze(-1), x.squeeze([1, 2]), x.unsqueeze([0, -1])],
        reals(2, 1, 3, 1),
    )
    yield api("unsqueeze_at_tensor", lambda x, axis: x.unsqueeze(axis), reals(2, 3), i64([1]))
    yield api(
        "transpose",
        lambda x: [x.transpose([2, 0, 1]), x.transpose([0, -1, -2]), x.moveaxis(0, 2)],
        x,
    )
    yield api(
        "concat",
        lambda a, b, axis: [
            paddle.concat([a, b, a], -1),
            paddle.concat([a, a], axis),
            paddle.stack([a, a], 1),
        ],
        reals(2, 3),
        reals(2, 1),
        i32([0]),
    )
    yield api("split", lambda x: [*x.split(2, -1), *x.split([1, -1], 1), x.chunk(3, 1)[1]], x)
    yield api("split_by_tensors", lambda x, n: x.split([n, 4 - n], 2), x, i32([1]))
    yield api("unbind", lambda x: [*x.unbind(1), *paddle.unstack(x, 1)], reals(2, 2, 3))
    yield api(
        "expand",
        lambda a, x: [
            a.expand([2, 3, -1]),
            a.expand([rows(x), 3, 4]),
            a.expand_as(x),
            paddle.broadcast_to(a, paddle.shape(x)),
        ],
        reals(1, 4),
        x,
    )
    yield api(
        "broadcast_tensors", lambda a, b: paddle.broadcast_tensors([a, b]), reals(2, 1), reals(3)
    )
    yield api("tile", lambda a: [a.tile([2, 1, 2]), a.tile([rows(a), 1])], reals(2, 2))
    yield api(
        "flip_roll",
        lambda x, n: [x.flip([0, -1]), x.roll([-1, 2], [1, 2]), x.roll(1), x.roll(n, 1)],
        x,
        i64([1]),
    )
    yield api("triangles", lambda x: [x.tril(), x.triu(1)], reals(3, 4))
    yield api("crop", lambda x: paddle.crop(x, [1, 2, 2], [1, 0, 1]), x)
    image = reals(1, 2, 3, 3)
    modes = ("constant", "reflect", "replicate", "circular")
    yield api("pad3d", lambda x: [F.pad(x, [1, 0, 0, 2], mode, 1.5) for mode in modes], image)
    yield api(
        "pad_by_tensor", lambda x, p: F.pad(x, p, data_format="NHWC"), image, i32([0, 1, 1, 0])
    )
    yield api("pad", lambda x: F.pad(x, [0, 1, 2, 0], value=-1.0), reals(2, 2))


def assigned(x: Any, index: Any, value: Any) -> Any:
    """A copy of `x` after `x[index] = value`."""
    return paddle.static.setitem(x.clone(), index, value)


def indexing() -> Iterator[Recipe]:
    x = reals(3, 4)
    picks = i64([2, 0])
    yield api(
        "slices",
        lambda x: [
            x[1],
            x[-1, -1],
            x[:, 1:-1],
            x[..., None, :2],
            x[::-1, ::2],
            x[0, 3:0:-2],
            x[:, 2:2],
        ],
        x,
    )
    yield api(
        "slices_by_tensors", lambda x, n: [x[n], x[:n, n:], x[:, n::2], x[n, n + 1]], x, i64(1)
    )
    yield api(
        "advanced_indexing",
        lambda x, i: [x[i], x[:, i], x[i, i], x[x > 0], x[x[:, 0] > 0], x[[0, 2]]],
        x,
        picks,
    )
    yield api(
        "gather",
        lambda x, i: [x.gather(i), x.gather(i, 1), x.gather(i[0]), x.index_select(i, 1)],
        x,
        picks,
    )
    yield api("gather_nd", paddle.gather_nd, reals(2, 3, 2), integers(2, 3, 2, low=0, high=2))
    yield api(
        "along_axis",
        lambda x, i: [
            x.take_along_axis(i, 1),
            x.index_sample(i),
            x.put_along_axis(i, 9.0, 1),
            x.put_along_axis(i, 2.0, 1, "add"),
        ],
        x,
        integers(3, 2, low=0, high=4),
    )
    yield api("masked_select", paddle.masked_select, x, bools(3, 4))
    yield api(
        "embedding",
        lambda i, w: [F.embedding(i, w), F.embedding(i, w, padding_idx=1)],
        integers(2, 3, low=0, high=3),
        x,
    )
    yield api(
        "repeat_interleave",
        lambda x, n: [x.repeat_interleave(2, 1), x.repeat_interleave(n, 0)],
        x,
        i64([1, 0, 2]),
    )
    yield api(
        "scatter",
        lambda x, i, u: [
            x.scatter(i, u),
            x.scatter(i, u, overwrite=False),
            x.scatter_nd_add(i.unsqueeze(1), u),
            paddle.index_add(x, i, 0, u),
        ],
        x,
        picks,
        reals(2, 4),
    )
    yield api(
        "index_put",
        lambda x, i, v: [x.index_put((i, i), v), x.index_put((i, i), v, True)],
        x,
        picks,
        reals(2),
    )
    yield api(
        "set_value",
        lambda x, v: [
            assigned(x, 1, 2.5),
            assigned(x, np.s_[:, ::2], 0),
            assigned(x, np.s_[1:], v),
            assigned(x, np.s_[None, 0], v),
        ],
        x,
        reals(4),
    )
    yield api(
        "set_value_by_tensors",
        lambda x, n, v: [assigned(x, (n, n + 1), 2.5), assigned(x, np.s_[:n, n:], v)],
        x,
        i64(1),
        reals(3),
    )
    yield api(
        "set_value_advanced",
        lambda x, i, v: [
            assigned(x, i, v),
            assigned(x, x > 0, 0.0),
            assigned(x, (i, i), 1.0),
            assigned(x, np.s_[:, i], 3.0),
        ],
        x,
        picks,
        reals(4),
    )
    yield api(
        "set_integers",
        lambda n: [assigned(n, 0, 7), assigned(n > 1, 1, True)],
        integers(2, 2, low=0, high=4),
    )
    yield api("searchsorted", paddle.searchsorted, np.sort(reals(5)), reals(4))
    planes = [(0, 0, 1), (1, 0, 2), (-1, 1, 2), (2, -1, 1), (-2, 2, 0), (4, 1, 2), (-9, 0, 1)]
    yield api(
        "diagonal",
        lambda x, n: [paddle.diagonal(x, *plane) for plane in planes] + [paddle.diagonal(n)],
        reals(2, 3, 4),
        integers(3, 2, low=0, high=9),
    )


def cases() -> Iterator[Recipe]:
    yield from making()
    yield from rearranging()
    yield from indexing()
