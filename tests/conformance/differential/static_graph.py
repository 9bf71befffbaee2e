"""Recipes for protobuf models, which PaddlePaddle 2.6 builds, writes and runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import paddle
from paddle.base import core, framework
from paddle.base.proto import framework_pb2

from differential.case import Array, Case, Recipe, Run, Sequences, Tensor

paddle.enable_static()

Variable = Any  # Paddle 2.6 has no type annotations.
Attributes = Mapping[str, Any]

# These say where an op came from, and are most of a small file.
_PROVENANCE = ("op_callstack", "op_namescope", "op_role", "op_role_var", "op_device")


@dataclass(frozen=True)
class Weight:
    """An operand that is stored in the model, not fed."""

    array: Array


Operand = Tensor | Weight
Slots = Mapping[str, Operand | Sequence[Operand]]


def weight(array: Array) -> Variable:
    """Adds a weight to the program that is being built."""
    block = paddle.static.default_main_program().global_block()
    name = paddle.utils.unique_name.generate("w")
    paddle.static.global_scope().var(name).get_tensor().set(array, paddle.CPUPlace())
    return block.create_var(name=name, shape=array.shape, dtype=array.dtype, persistable=True)


def append_op(
    op_type: str,
    inputs: Mapping[str, Any],
    attrs: Attributes | None = None,
    outputs: str | Mapping[str, int] = "",
) -> list[Variable]:
    """Adds an op to the program that is being built, and returns the variables of `outputs`.

    `outputs` holds slots between spaces, or maps slots to their numbers of variables. By default
    it is the op's first slot.
    """
    block = paddle.static.default_main_program().current_block()
    slots = framework.OpProtoHolder.instance().get_op_proto(op_type).outputs
    if isinstance(outputs, str):
        outputs = dict.fromkeys(outputs.split() or [slots[0].name], 1)
    counts = {slot.name: 1 for slot in slots if not slot.dispensable} | dict(outputs)
    # Most ops replace the type; old ones leave it, and a file must state one.
    results = {
        slot: [
            block.create_var(name=paddle.utils.unique_name.generate("t"), dtype="float32")
            for _ in range(count)
        ]
        for slot, count in counts.items()
    }
    added = block.append_op(type=op_type, inputs=dict(inputs), outputs=results, attrs=attrs)
    for name, value in (attrs or {}).items():
        if not added.desc.has_attr(name, True):  # Paddle drops those that it no longer declares.
            added.desc._set_attr(name, value)
    return [variable for slot in outputs for variable in results[slot]]


def _array(operand: Operand) -> Array:
    return operand.array if isinstance(operand, Sequences | Weight) else operand


def _declare(name: str, tensors: Sequence[Tensor]) -> Variable:
    """Dimensions that differ between the runs are left open."""
    arrays = [_array(tensor) for tensor in tensors]
    columns = zip(*(array.shape for array in arrays), strict=True)
    shape = [dims[0] if len(set(dims)) == 1 else -1 for dims in columns]
    levels = int(isinstance(tensors[0], Sequences))
    return paddle.static.data(name, shape, arrays[0].dtype, lod_level=levels)


def _to_paddle(tensor: Tensor) -> Any:
    result = core.LoDTensor()
    result.set(_array(tensor), paddle.CPUPlace())
    if isinstance(tensor, Sequences):
        result.set_lod([list(tensor.lod)])
    return result


def _from_paddle(tensor: Any) -> Tensor:
    array = np.array(tensor)
    lod = tensor.lod()[-1] if tensor.lod() else []
    return Sequences(array, lod) if lod and array.shape[:1] == (lod[-1],) else array


def _for_inference(main: Any, fed: list[str], fetched: list[str]) -> Any:
    """As save_inference_model, but without a scale op on each output."""
    saved = main.clone(for_test=True)
    paddle.static.io.prepend_feed_ops(saved, fed)
    paddle.static.io.append_fetch_ops(saved, fetched)
    saved.desc._set_version()
    return saved


def make_case(
    build: Callable[..., Any],
    feeds: Sequence[Sequence[Tensor]],
    edit: Callable[[Any], None] | None = None,
    **tolerances: float,
) -> Case:
    """Builds a program, and runs it on each row of `feeds`.

    `build` takes a variable for each tensor of a row and returns the outputs. `edit` may change
    the program's descriptor once Paddle has run it.
    """
    main, startup = paddle.static.Program(), paddle.static.Program()
    executor = paddle.static.Executor(paddle.CPUPlace())
    with (
        paddle.static.program_guard(main, startup),
        paddle.static.scope_guard(core.Scope()),
        paddle.utils.unique_name.guard(),
    ):
        paddle.seed(1)
        inputs = [_declare(f"x{i}", column) for i, column in enumerate(zip(*feeds, strict=True))]
        outputs = paddle.utils.flatten(build(*inputs))
        if startup.global_block().ops:
            executor.run(startup)
        fed = [x.name for x in inputs]
        fetched = [output.name for output in outputs]
        saved = _for_inference(main, fed, fetched)
        weights = b""
        if any(map(paddle.static.io.is_persistable, saved.list_vars())):
            weights = paddle.static.io._serialize_persistables(saved, executor)
        runs = []
        for row in feeds:
            given = dict(zip(fed, row, strict=True))
            feed = {name: _to_paddle(tensor) for name, tensor in given.items()}
            # An executor would keep the length of its tensor arrays from the run before.
            executor = paddle.static.Executor(paddle.CPUPlace())
            results = executor.run(saved, feed=feed, fetch_list=fetched, return_numpy=False)
            runs.append(Run(given, [_from_paddle(result) for result in results]))

    descriptor = core.ProgramDesc(saved.desc)
    for block in map(descriptor.block, range(descriptor.num_blocks())):
        for each in map(block.op, range(block.op_size())):
            for name in (*_PROVENANCE, "with_quant_attr", "use_mkldnn"):
                each.remove_attr(name)
    if edit:
        edit(descriptor)
    descriptor.flush()
    message = framework_pb2.ProgramDesc.FromString(descriptor.serialize_to_string())
    message.ClearField("op_version_map")  # It lists every op that Paddle has.
    return Case(message.SerializePartialToString(), weights, runs, **tolerances)


def program(
    name: str,
    build: Callable[..., Any],
    *feeds: Sequence[Tensor],
    record: bool | None = None,
    **tolerances: float,
) -> Recipe:
    """A model built with Paddle's API, `append_op` and `weight`; see `make_case`."""
    return Recipe(name, lambda: make_case(build, feeds or [[]], None, **tolerances), record)


def _listed(operands: Any) -> list[Any]:
    return list(operands) if isinstance(operands, list | tuple) else [operands]


def _describe(op_type: str, inputs: Slots, attrs: Attributes) -> str:
    words = [op_type]
    for slot, operands in inputs.items():
        arrays = map(_array, _listed(operands))
        words.append(slot + ":" + "".join(f"{array.dtype}{list(array.shape)}" for array in arrays))
    words += [f"{name}={value}" for name, value in attrs.items()]
    return " ".join(words)[:120]


def _fed(inputs: Slots) -> list[Tensor]:
    operands = [operand for slot in inputs.values() for operand in _listed(slot)]
    return [operand for operand in operands if not isinstance(operand, Weight)]


def _bind(inputs: Slots, fed: Sequence[Variable]) -> dict[str, list[Variable]]:
    rest = iter(fed)
    return {
        slot: [weight(x.array) if isinstance(x, Weight) else next(rest) for x in _listed(operands)]
        for slot, operands in inputs.items()
    }


def op(
    op_type: str,
    inputs: Slots,
    attrs: Attributes | None = None,
    outputs: str | Mapping[str, int] = "",
    *,
    record: bool | None = None,
    **tolerances: float,
) -> Recipe:
    """A model of one op. The file has only the given attributes, so the defaults are tested too.

    An attribute whose value is an array, or a list of arrays, is fed as a variable.
    """
    given = dict(attrs or {})
    variable_attrs = {
        name: value
        for name, value in given.items()
        if any(isinstance(item, np.ndarray) for item in _listed(value))
    }
    operands = {**inputs, **variable_attrs}

    def build(*fed: Variable) -> list[Variable]:
        slots = _bind(operands, fed)
        variables = {
            name: slots.pop(name) if isinstance(value, list) else slots.pop(name)[0]
            for name, value in variable_attrs.items()
        }
        return append_op(op_type, slots, given | variables, outputs)

    def drop_defaults(descriptor: Any) -> None:
        block = descriptor.block(0)
        for each in map(block.op, range(block.op_size())):
            if each.type() == op_type:
                for name in set(each.attr_names()) - set(given):
                    each.remove_attr(name)

    def make() -> Case:
        return make_case(build, [_fed(operands)], drop_defaults, **tolerances)

    return Recipe(_describe(op_type, inputs, given), make, record)


def foreign_op(
    op_type: str,
    inputs: Mapping[str, Tensor | Sequence[Tensor]],
    attrs: Attributes,
    outputs: str,
    equivalent: Callable[..., Any],
    **tolerances: float,
) -> Recipe:
    """A model of one op that Paddle 2.6 lacks, with the results of `equivalent` of its inputs."""
    fed = _fed(inputs)

    def replace_ops(descriptor: Any) -> None:
        block = descriptor.block(0)
        end = block.op_size() - len(outputs.split())
        results = [block.op(i).input("X") for i in range(end, block.op_size())]
        block._remove_op(len(fed), end)
        added = block._insert_op(len(fed))
        added.set_type(op_type)
        numbers = iter(range(len(fed)))
        for slot, operands in inputs.items():
            added.set_input(slot, [f"x{next(numbers)}" for _ in _listed(operands)])
        for slot, names in zip(outputs.split(), results, strict=True):
            added.set_output(slot, names)
        for name, value in attrs.items():
            added._set_attr(name, value)

    def make() -> Case:
        return make_case(equivalent, [fed], replace_ops, **tolerances)

    return Recipe(_describe(op_type, inputs, attrs), make)


_KERNEL_TYPES = {
    "bool": "bool",
    "int8_t": "int8",
    "uint8_t": "uint8",
    "int16_t": "int16",
    "int": "int32",
    "int64_t": "int64",
    "::paddle::platform::float16": "float16",
    "float": "float32",
    "double": "float64",
}
_KERNELS = core._get_all_register_op_kernels()


def each_type(
    op_type: str,
    inputs: Callable[[str], Slots],
    attrs: Attributes | None = None,
    outputs: str | Mapping[str, int] = "",
    skip: str = "",
) -> Iterator[Recipe]:
    """`op` for each type that Paddle's CPU kernel takes. `inputs` makes them from its name."""
    kernels = " ".join(kernel for kernel in _KERNELS[op_type] if "PLAIN" in kernel)
    for spelling, dtype in _KERNEL_TYPES.items():
        if f"data_type[{spelling}]" in kernels and dtype not in skip.split():
            # Half precision has about three digits.
            tolerances = {"rtol": 2e-3, "atol": 2e-3} if dtype == "float16" else {}
            yield op(op_type, inputs(dtype), attrs, outputs, record=dtype == "int64", **tolerances)
