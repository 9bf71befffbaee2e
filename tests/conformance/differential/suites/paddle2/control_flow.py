"""Branches, loops and tensor arrays. Each program runs on inputs that take different paths."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import paddle
from paddle.static.nn import cond, switch_case, while_loop
from paddle.tensor import array_length, array_read, array_write, create_array
from paddle.tensor.manipulation import tensor_array_to_tensor

from differential.case import Recipe
from differential.static_graph import Variable, append_op, program
from differential.values import i32, i64, reals


def counter(value: int = 0) -> Variable:
    return paddle.full([1], value, "int64")


def branch(x: Variable, n: Variable) -> Any:
    return cond(n > 1, lambda: (x * 2, x[:1]), lambda: (x - 1, x.tile([2, 1])))


def nested_branches(x: Variable, n: Variable) -> Any:
    return cond(n > 0, lambda: cond(n > 2, lambda: x + 1, lambda: x * x), lambda: -x)


def power(x: Variable, n: Variable) -> Any:
    return while_loop(lambda i, _: i < n, lambda i, y: (i + 1, y * x), [counter(), x + 0])


def growing_tensor(x: Variable, n: Variable) -> Any:
    start = paddle.assign(x)
    start.desc.set_shape([-1, 2])
    return while_loop(
        lambda i, _: i < n, lambda i, y: (i + 1, paddle.concat([y, x * 2])), [counter(), start]
    )


def branch_in_nested_loops(x: Variable, n: Variable) -> Any:
    def inner(j: Variable, y: Variable) -> Any:
        return j + 1, cond(j % 2 == 0, lambda: y + x, lambda: y * 0.5)

    def outer(i: Variable, y: Variable) -> Any:
        return i + 1, while_loop(lambda j, _: j <= i, inner, [counter(), y + 0])[1]

    return while_loop(lambda i, _: i < n, outer, [counter(), x + 0])


def history(x: Variable, n: Variable) -> Variable:
    """An array of x, and n more members that each follow from the one before."""

    def step(i: Variable, array: Variable) -> Any:
        return i + 1, array_write(array_read(array, i) * 0.5 + 1, i + 1, array)

    return while_loop(lambda i, _: i < n, step, [counter(), array_write(x, counter())])[1]


def joined_history(x: Variable, n: Variable) -> Any:
    array = history(x, n)
    joined = tensor_array_to_tensor(array, axis=1)[0]  # Paddle 2.6 leaves OutIndex empty.
    return array_length(array), joined, paddle.stack(array, axis=2), paddle.concat(array)


def sliced_history(x: Variable, n: Variable) -> Any:
    array = history(x, n)
    members = [
        append_op(
            "slice",
            {"Input": array},
            {"axes": [0], "starts": [i], "ends": [i + 1], "decrease_axis": [0]},
        )
        for i in (0, -1)
    ]
    return members, paddle.concat(paddle.slice(array, [0], [0], [2]))


def reversed_history(x: Variable, n: Variable) -> Any:
    backwards = create_array("float32")
    block = paddle.static.default_main_program().current_block()
    inputs = {"X": history(x, n)}
    block.append_op(type="reverse", inputs=inputs, outputs={"Out": backwards}, attrs={"axis": [0]})
    return array_read(backwards, counter())


def overwritten_member(x: Variable, n: Variable) -> Any:
    array = history(x, n)
    before = paddle.assign(array)
    array_write(-x, counter(), array)
    return array_read(before, counter()), array_read(array, counter())


def array_in_branch(x: Variable, n: Variable) -> Any:
    array = history(x, n)
    return cond(n > 1, lambda: array_read(array, n), lambda: paddle.concat(array))


def static_rnn(x: Variable, gates: Variable, start: Variable, reverse: bool) -> Any:
    """What StaticRNN wrote before Paddle dropped it. The block's names are those outside."""
    main = paddle.static.default_main_program()
    outer, factor = main.current_block(), start.sum(0)
    block = main._create_block()
    row, gate = (block.create_var(name=v.name, shape=[-1, 2], dtype=v.dtype) for v in (x, gates))
    before = block.create_var(name="before", shape=[-1, 2], dtype=x.dtype)
    after = paddle.tanh(row + before * gate)
    results = [after * factor, before + 1]
    main._rollback()
    outputs = [outer.create_var(name=v.name, shape=[-1, -1, 2], dtype=v.dtype) for v in results]
    scopes = outer.create_var(type=paddle.base.core.VarDesc.VarType.STEP_SCOPES)
    states = {"has_states": True, "ex_states": [before.name], "states": [after.name]}
    outer.append_op(
        type="recurrent",
        inputs={"inputs": [x, gates], "initial_states": [start], "parameters": [factor]},
        outputs={"outputs": outputs, "step_scopes": [scopes]},
        attrs={"sub_block": block, "reverse": reverse, **states},
    )
    return outputs


def cases() -> Iterator[Recipe]:
    x, wider = reals(1, 2), reals(3, 2)
    feeds = [[x, i64([3])], [wider, i64([0])], [wider, i64([1])], [x, i64([3])]]
    for build in (
        branch,
        nested_branches,
        power,
        growing_tensor,
        branch_in_nested_loops,
        joined_history,
        sliced_history,
        reversed_history,
        overwritten_member,
        array_in_branch,
    ):
        yield program(build.__name__, build, *feeds, record=True)
    yield program(
        "switch_case",
        lambda x, n: switch_case(n, {0: lambda: x + 1, 1: lambda: x * 3}, lambda: -x),
        *feeds,
    )
    yield program(
        "select_input",
        lambda a, b, mask: append_op("select_input", {"X": [a, b], "Mask": mask}),
        *([x, -x, i32([mask])] for mask in (0, 1)),
    )
    for reverse in (False, True):
        yield program(
            f"recurrent reverse={reverse}",
            partial(static_rnn, reverse=reverse),
            *([reals(t, n, 2), reals(t, n, 2), reals(n, 2)] for t, n in ((3, 1), (1, 2), (4, 2))),
            record=True,
        )
