"""Has PaddlePaddle 1.8 to 2.5 write and run models. It needs an old Python, so it stands alone.

Arguments: a file of pickled jobs, and the file for the release's name and the results. A job is a
dictionary; see suites/paddle2/_old_paddle.py. A result is a model and its outputs, or None if the
release lacks something that the job needs, refuses it or crashes on it.
"""

import os
import pickle
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import fluid
from paddle.fluid.proto import framework_pb2

LONGEST_JOB_SECONDS = 20


def append_op(block: Any, op: Any, needed: Any) -> None:
    proto = fluid.framework.OpProtoHolder.instance().get_op_proto(op["type"])
    known = {item.name for item in [*proto.inputs, *proto.outputs, *proto.attrs]}
    outputs = {slot for slot, names in op["outputs"].items() if needed & set(names)}
    attrs = {name: value for name, value in op["attrs"].items() if name in known}
    if not known >= {*op["inputs"], *outputs, *op["attrs"].keys() - op["defaults"]}:
        raise LookupError("the op is newer than this release")
    slots = {
        side: {slot: [*map(block.var, names)] for slot, names in op[side].items() if slot in known}
        for side in ("inputs", "outputs")
    }
    for slot in proto.outputs:
        if not slot.dispensable and slot.name not in slots["outputs"]:
            slots["outputs"][slot.name] = [block.create_var(dtype="float32")]
    block.append_op(type=op["type"], attrs=attrs, **slots)


def to_paddle(array: Any, lod: Any) -> Any:
    tensor = fluid.core.LoDTensor()
    tensor.set(array, fluid.CPUPlace())
    tensor.set_lod(lod)
    return tensor


def loading(variables: Any, path: str) -> Any:
    """A program that reads a file of weights, which lie in the order of their names."""
    program = fluid.Program()
    block = program.global_block()
    weights = [block.create_var(**variable) for variable in variables if variable["persistable"]]
    weights.sort(key=lambda weight: weight.name)
    block.append_op(type="load_combine", outputs={"Out": weights}, attrs={"file_path": path})
    return program


def serialize(main: Any, job: Any) -> bytes:
    """As save_inference_model, but without a scale op on each output."""
    fluid.io.prepend_feed_ops(main, list(job["feed"]))
    fluid.io.append_fetch_ops(main, job["fetch"])
    main.desc._set_version()
    program = framework_pb2.ProgramDesc.FromString(main.desc.serialize_to_string())
    for field, _ in program.ListFields():
        if field.name.endswith("_map"):  # It lists every op that Paddle has.
            program.ClearField(field.name)
    for op in program.blocks[0].ops:
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    return bytes(program.SerializeToString())


def run(job: Any, folder: str) -> Any:
    main = fluid.Program()
    block = main.global_block()
    executor = fluid.Executor(fluid.CPUPlace())
    for variable in job["variables"]:
        block.create_var(**variable)
    needed = {name for op in job["ops"] for names in op["inputs"].values() for name in names}
    for op in job["ops"]:
        append_op(block, op, needed | set(job["fetch"]))
    if job["weights"]:
        Path(folder, "weights").write_bytes(job["weights"])
        executor.run(loading(job["variables"], os.path.join(folder, "weights")))
    feed = {name: to_paddle(*tensor) for name, tensor in job["feed"].items()}
    tensors = executor.run(main, feed=feed, fetch_list=job["fetch"], return_numpy=False)
    outputs = [(np.array(tensor), tensor.lod()) for tensor in tensors]
    # Old ops leave it to their Python function to declare the type of the result.
    for name, tensor in zip(job["fetch"], tensors):  # noqa: B905 (Python 3.7 has no `strict`)
        block.var(name).desc.set_dtype(tensor._dtype())
    return serialize(main, job), outputs


def work_through(jobs: Any, first: int, folder: Path) -> None:
    for stream in (1, 2):  # A crash prints pages.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for number in range(first, len(jobs)):
        (folder / "started").write_text(str(number))
        signal.alarm(LONGEST_JOB_SECONDS)
        with suppress(Exception), fluid.scope_guard(fluid.core.Scope()):
            (folder / str(number)).write_bytes(pickle.dumps(run(jobs[number], str(folder))))


def run_all(jobs: Any, folder: Path) -> Any:
    """When a job crashes its process, another process goes on with the next."""
    first = 0
    while first < len(jobs):
        child = os.fork()
        if child == 0:
            try:
                work_through(jobs, first, folder)
            finally:  # Paddle 1 answers some mistakes with sys.exit().
                os._exit(0)
        os.waitpid(child, 0)
        first = int((folder / "started").read_text()) + 1
    answers = (folder / str(number) for number in range(len(jobs)))
    return [pickle.loads(answer.read_bytes()) if answer.exists() else None for answer in answers]


if __name__ == "__main__":
    if not paddle.__version__.startswith("1."):
        paddle.enable_static()
    with tempfile.TemporaryDirectory() as scratch:
        results = run_all(pickle.loads(Path(sys.argv[1]).read_bytes()), Path(scratch))
    Path(sys.argv[2]).write_bytes(pickle.dumps((paddle.__version__, results)))
