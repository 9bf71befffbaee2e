"""PaddlePaddle 3's control flow, in-place ops and tensor arrays."""

from collections.abc import Iterator
from typing import Any

import paddle
from paddle import _C_ops, static

from differential.case import Recipe
from differential.json_program import api
from differential.values import i64, reals


def branch(x: Any, y: Any) -> Any:
    weight = paddle.create_parameter([3], "float32")
    return static.nn.cond(x.sum() > 0, lambda: (x * weight, y), lambda: (y - 1, x + y))


def nested_loops(x: Any, n: Any) -> Any:
    def inner(i: Any, j: Any, total: Any) -> Any:
        return i, j + 1, static.nn.cond(j % 2 == 0, lambda: total + x, lambda: total * 0.5)

    def outer(i: Any, total: Any) -> Any:
        start = paddle.zeros([], "int64")
        return i + 1, static.nn.while_loop(lambda i, j, _: j <= i, inner, [i, start, total])[2]

    return static.nn.while_loop(lambda i, _: i < n, outer, [paddle.zeros([], "int64"), x * 2])


def in_place(x: Any) -> Any:
    """The old name of the storage sees the change, and a copy does not."""
    first, second = x * 2, x + 1
    copy = first.clone()
    _C_ops.relu_(first)
    _C_ops.where_(x > 0, second, x)
    return [first + 0, copy, second + 0, _C_ops.scale_(_C_ops.add_(x * 3, x), 3.0, 1.0, True)]


def fills_table(x: Any, n: Any) -> Any:
    table = paddle.zeros([3, 3])

    def body(i: Any, rows: Any) -> Any:
        return i + 1, static.setitem(rows, i, x)

    return static.nn.while_loop(lambda i, _: i < n, body, [paddle.zeros([], "int64"), table])


def changes_in_branch(x: Any) -> Any:
    state = paddle.zeros([3])

    def change() -> None:
        paddle.assign(x + 1, state)

    static.nn.cond(x.sum() > 0, change)
    return state * 2


def changes_in_loop(x: Any, n: Any) -> Any:
    """The factor starts as a literal, but must not be taken for one in the loop."""
    factor = paddle.full([1], 2.0)

    def body(i: Any, y: Any) -> Any:
        scaled = paddle.scale(y, factor)
        paddle.assign(factor + 1, factor)
        return i + 1, scaled

    _, y = static.nn.while_loop(lambda i, _: i < n, body, [paddle.zeros([], "int64"), x])
    return [y, factor + 0]


def filled_array(x: Any, n: Any) -> Any:
    array = paddle.tensor.create_array("float32")

    def body(i: Any) -> Any:
        paddle.tensor.array_write(x * i.astype("float32"), i, array)
        return [i + 1]

    static.nn.while_loop(lambda i: i < n, body, [paddle.zeros([1], "int64")])
    return array


def arrays(x: Any, n: Any) -> Any:
    array = filled_array(x, n)
    return [
        paddle.tensor.array_length(array),
        paddle.tensor.array_read(array, n - 2),
        array[-1],
        array[1],
        paddle.concat(array, 1),
        paddle.stack(array),
        paddle.concat(paddle.assign(array)),
    ]


def array_edits(x: Any, n: Any) -> Any:
    array = filled_array(x, n)
    tail = paddle.concat(array[1:])
    last = array.pop()
    return [tail, last, array.pop(0), paddle.concat(array)]


def cases() -> Iterator[Recipe]:
    x = reals(3, low=0.1, high=1)
    for label, sign in {"taken": 1, "not_taken": -1}.items():
        yield api(f"branch_{label}", branch, sign * x, reals(3))
        yield api(f"changes_in_branch_{label}", changes_in_branch, sign * x)
    for count in (0, 3):
        yield api(f"nested_loops_{count}", nested_loops, x, i64(count))
    yield api("in_place", in_place, reals(6))
    yield api("changes_in_loop", changes_in_loop, x, i64(3))
    yield api("arrays", arrays, reals(1, 2), i64([3]))
    yield api("array_edits", array_edits, reals(1, 2), i64([4]))
    yield api("fills_table", fills_table, x, i64(2))
