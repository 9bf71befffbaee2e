"""Recipes for JSON models, which PaddlePaddle 3 builds, writes, reads back and runs."""

import json
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from differential.case import Array, Case, Recipe, Run

paddle.enable_static()
warnings.filterwarnings("ignore", module="paddle")  # Such as that a model has no weights.


def since(version: str, *recipes: Recipe) -> Iterable[Recipe]:
    """The recipes, unless this PaddlePaddle is older than `version`, such as "3.2"."""
    installed, wanted = ([int(n) for n in v.split(".")[:2]] for v in (paddle.__version__, version))
    return recipes if installed >= wanted else ()


def each(module: Any, names: str) -> Callable[..., list[Any]]:
    """Applies several of a module's functions to the same inputs."""
    return lambda *inputs: [getattr(module, name)(*inputs) for name in names.split()]


def rows(x: Any) -> Any:
    """The first dimension, as a tensor that is computed in the run."""
    return paddle.shape(x)[0]


def _ops(holder: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for region in holder.get("regions", []):
        for block in region["blocks"]:
            for op in block["ops"]:
                yield op
                yield from _ops(op)


def compact(program: bytes) -> bytes:
    """Without the notes for training, which are a third of a file. The networks keep theirs."""
    document = json.loads(program)
    for op in _ops(document["program"]):
        if op["#"] not in ("p", "1.data"):
            op.pop("OA", None)
    return json.dumps(document, separators=(",", ":")).encode()


def _save(build: Callable[..., Any], inputs: Sequence[Array], prefix: str, executor: Any) -> None:
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
        paddle.seed(1)
        fed = [paddle.static.data(f"x{i}", x.shape, x.dtype) for i, x in enumerate(inputs)]
        outputs = [x for x in paddle.utils.flatten(build(*fed)) if x is not None]
        executor.run(startup)
        # Pruning would drop in-place ops whose results nothing reads.
        paddle.static.save_inference_model(
            prefix, fed, outputs, executor, program=main, skip_prune_program=True
        )


def make_case(build: Callable[..., Any], inputs: Sequence[Array]) -> Case:
    executor = paddle.static.Executor(paddle.CPUPlace())
    with tempfile.TemporaryDirectory() as folder, paddle.static.scope_guard(paddle.static.Scope()):
        prefix = f"{folder}/model"
        _save(build, inputs, prefix, executor)
        program, names, fetches = paddle.static.load_inference_model(prefix, executor)
        feed = {name: inputs[int(name[1:])] for name in names}
        results = executor.run(program, feed=feed, fetch_list=fetches, return_numpy=False)
        run = Run(feed, [np.array(result) for result in results])
        weights = Path(f"{prefix}.pdiparams")
        stored = weights.read_bytes() if weights.exists() else b""
        return Case(compact(Path(f"{prefix}.json").read_bytes()), stored, [run])


def stand_in(
    name: str, build: Callable[..., Any], equivalent: Callable[..., Any], *inputs: Array
) -> Recipe:
    """A model with ops that Paddle cannot run on a CPU, and Paddle's results for `equivalent`."""

    def make() -> Case:
        with tempfile.TemporaryDirectory() as folder:
            _save(build, inputs, f"{folder}/model", paddle.static.Executor(paddle.CPUPlace()))
            program = compact(Path(f"{folder}/model.json").read_bytes())
        return Case(program, b"", make_case(equivalent, inputs).runs)

    return Recipe(name, make, record=True)


def _attribute(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [_attribute(item) for item in value]}
    return {
        "#": "0.a_" + {bool: "bool", int: "i32", float: "f32", str: "str"}[type(value)],
        "D": value,
    }


def gpu_op(
    op_type: str,
    operands: Sequence[Array | None],
    attrs: Mapping[str, Any],
    equivalent: Callable[..., Any],
) -> Recipe:
    """One op that a CPU build of Paddle will not even write, with the result of `equivalent`."""

    def make() -> Case:
        case = make_case(equivalent, [x for x in operands if x is not None])
        document = json.loads(case.program)
        ops = document["program"]["regions"][0]["blocks"][0]["ops"]
        inputs, fetch = [op for op in ops if op["#"] == "1.data"], ops[-1]
        ids = (op["O"][0]["%"] for op in inputs)
        op = {
            "#": f"1.{op_type}",
            "A": [{"N": name, "AT": _attribute(value)} for name, value in attrs.items()],
            "I": [{"%": 0 if x is None else next(ids)} for x in operands],
            "O": [fetch["O"][0] | fetch["I"][0]],
        }
        ops[:] = [*inputs, op, fetch]
        return Case(compact(json.dumps(document).encode()), b"", case.runs)

    return Recipe(f"{op_type} {attrs}", make, record=True)


def api(name: str, build: Callable[..., Any], *inputs: Array) -> Recipe:
    """`build` takes a value for each input, calls Paddle's API and returns the outputs."""
    return Recipe(name, lambda: make_case(build, inputs), record=True)
