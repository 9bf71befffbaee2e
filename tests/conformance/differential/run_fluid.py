"""Has PaddlePaddle 1.8 write and run models of one op. It needs an old Python, so it stands alone.

Arguments: a file of pickled jobs, each an op's type, inputs, attributes and output slot, and the
file for the results, each a model and its output.
"""

import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

from paddle import fluid
from paddle.fluid.proto import framework_pb2


def run(op_type: str, inputs: Any, attrs: Any, slot: str) -> Any:
    main = fluid.Program()
    executor = fluid.Executor(fluid.CPUPlace())
    with fluid.program_guard(main), tempfile.TemporaryDirectory() as folder:
        block = main.global_block()
        fed = {name: fluid.data(name, x.shape, x.dtype) for name, x in inputs.items()}
        out = block.create_var(name="out", dtype=next(iter(inputs.values())).dtype)
        block.append_op(type=op_type, inputs=fed, outputs={slot: out}, attrs=attrs)
        (result,) = executor.run(main, feed=inputs, fetch_list=[out])
        fluid.io.save_inference_model(folder, list(inputs), [out], executor, main)
        program = framework_pb2.ProgramDesc.FromString(Path(folder, "__model__").read_bytes())
    program.ClearField("op_compatible_map")  # It is most of the file.
    for op in program.blocks[0].ops:
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    return program.SerializeToString(), result


if __name__ == "__main__":
    jobs = pickle.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_bytes(pickle.dumps([run(*job) for job in jobs]))
