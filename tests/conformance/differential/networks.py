"""Whole networks, exported as users export them. PaddlePaddle 2.6 and 3 both run this."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn
from paddle.vision import models

from differential import architectures
from differential.case import Array, Case, Recipe, Run
from differential.values import f32, i64, integers, reals

# With the height and width of their images.
CLASSIFIERS = {
    "densenet121": 64,
    "googlenet": 224,
    "inception_v3": 96,
    "mobilenet_v1": 64,
    "mobilenet_v2": 64,
    "mobilenet_v3_large": 64,
    "mobilenet_v3_small": 64,
    "resnet18": 64,
    "resnext50_32x4d": 64,
    "shufflenet_v2_swish": 64,
    "shufflenet_v2_x0_25": 64,
    "squeezenet1_0": 64,
    "squeezenet1_1": 64,
}


def classifier(name: str, side: int) -> Any:
    """Its batch norms get real statistics, without which the output would ignore the input.

    They also get positive shifts. Without them a deep network amplifies rounding so much that
    Paddle's own float32 and float64 results differ by 3e-4.
    """
    network = getattr(models, name)(num_classes=10)
    norms = [x for x in network.sublayers() if isinstance(x, nn.BatchNorm | nn.BatchNorm2D)]
    for norm in norms:
        norm._momentum = 0.0
        norm.weight.set_value(reals(*norm.weight.shape, low=0.5, high=1))
        norm.bias.set_value(reals(*norm.bias.shape, low=0.5, high=1))
    if norms:
        with paddle.no_grad():
            network(paddle.to_tensor(reals(8, 3, side, side)))
    return network


def make_case(make: Callable[[], Any], feeds: Sequence[Sequence[Array]]) -> Case:
    """Dimensions that differ between the rows of `feeds` are left open."""
    specs = []
    for index, column in enumerate(zip(*feeds, strict=True)):
        columns = zip(*(array.shape for array in column), strict=True)
        shape = [dims[0] if len(set(dims)) == 1 else None for dims in columns]
        specs.append(paddle.static.InputSpec(shape, column[0].dtype.name, f"x{index}"))

    paddle.seed(1)
    with tempfile.TemporaryDirectory() as folder, paddle.utils.unique_name.guard():
        network = make()
        network.eval()
        paddle.jit.save(network, f"{folder}/model", specs)
        program = next(p for p in Path(folder).iterdir() if p.suffix in (".json", ".pdmodel"))
        weights = program.with_suffix(".pdiparams")
        runs = [predict(program, weights, row) for row in feeds]
        return Case(read_program(program), weights.read_bytes(), runs, atol=1e-4)


def read_program(path: Path) -> bytes:
    """Without the Python stacks of a protobuf model, which are most of it and hold local paths."""
    if path.suffix == ".json":
        return path.read_bytes()
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for op in (op for block in program.blocks for op in block.ops):
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    return bytes(program.SerializeToString())


def predict(program: Path, weights: Path, row: Sequence[Array]) -> Run:
    config = paddle.inference.Config(str(program), str(weights))
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    config.disable_glog_info()
    predictor = paddle.inference.create_predictor(config)
    inputs = {f"x{index}": array for index, array in enumerate(row)}
    for name, array in inputs.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    handles = map(predictor.get_output_handle, predictor.get_output_names())
    return Run(inputs, [np.array(handle.copy_to_cpu()) for handle in handles])


def network(
    name: str, make: Callable[[], Any], *feeds: Sequence[Array], record: bool = False
) -> Recipe:
    return Recipe(name, lambda: make_case(make, feeds), record)


def ids(*shape: int) -> Array:
    return integers(*shape, low=1, high=50)


def cases() -> Iterator[Recipe]:
    for name, side in CLASSIFIERS.items():
        images = ([reals(batch, 3, side, side)] for batch in (1, 2))
        yield network(name, partial(classifier, name, side), *images)

    padded = ids(2, 7) * (np.arange(7) < [[7], [4]])
    yield network("text encoder", architectures.TextEncoder, [padded], [ids(1, 3)])
    yield network(
        "translator",
        architectures.Translator,
        [reals(2, 5, 16), reals(2, 4, 16)],
        [reals(1, 3, 16), reals(1, 2, 16)],
    )
    for recurrent in (nn.LSTM, nn.GRU, nn.SimpleRNN):
        yield network(
            f"{recurrent.__name__} tagger",
            partial(architectures.Tagger, recurrent),
            [ids(3, 6), i64([6, 2, 4])],
            [ids(1, 3), i64([3])],
        )
    yield network("plain LSTM", lambda: nn.LSTM(2, 2), [reals(1, 3, 2)], record=True)
    images = ([reals(batch, 3, 16, 16)] for batch in (1, 2))
    yield network("window attention", architectures.WindowAttention, *images)
    yield network(
        "DETR head",
        architectures.DetrHead,
        [reals(2, 3, 16, 24), f32([[16, 24], [30, 20]])],
        [reals(1, 3, 20, 16), f32([[20, 16]])],
    )
    yield network(
        "segmenter", architectures.Segmenter, [reals(2, 3, 19, 24)], [reals(1, 3, 16, 17)]
    )
    yield network(
        "greedy decoder",
        architectures.GreedyDecoder,
        [reals(2, 5, 6), i64([8])],
        [reals(1, 3, 6), i64([2])],
        record=True,
    )
